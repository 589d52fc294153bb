#!/usr/bin/env bash
# Usage: local/prepare.sh CORPUS TEXT, either of which may be empty. Makes data/LANGUAGE/{train,dev,test,text}, where train
# is the 20 minutes, and data/LANGUAGE/split/{train,dev}, which divide those into 15 and 5.
set -euo pipefail
root=$1
text=${2:-${root:-downloads}/text}

# prepare LANGUAGE KIND RECIPE TEXT-CODE URL COMMIT [OPTION...]
prepare() {
  local corpus whole=data/corpora/$1 set
  corpus=$(bash "$PROVA_RECIPES/utils/fetch.sh" "${root:+$root/$2}" "$5" "$6")
  prova prep "$2" "$corpus" "$whole" --splits "$PROVA_RECIPES/../egs/$3/conf/splits.tsv" "${@:7}"
  prova prep lhotse "$whole/train" "data/$1/split" --splits "conf/$1.tsv" --language "$whole/train"
  sed '2,$s/dev$/train/' "conf/$1.tsv" >"$whole/minutes.tsv"
  prova prep lhotse "$whole/train" "data/$1" --splits "$whole/minutes.tsv" --language "$whole/train"
  for set in dev test; do ln -sfn "../corpora/$1/$set" "data/$1/$set"; done
  bash "$PROVA_RECIPES/utils/link_texts.sh" "$text" "$4" "data/$1"
}

prepare malagasy malagasy malagasy mlg https://github.com/dimbyr/Malagasy_Speech_Data 908b2417
prepare kinyarwanda kinyarwanda kinyarwanda_selftrain kin https://github.com/Andrews2017/Speech-Kinyarwanda-dataset a0df7a32
prepare yoruba yoruba yoruba yor https://github.com/ogunlao/yoruba_speech_project 7000026c --language conf/yoruba.yaml
prepare kichwa killkan killkan que https://github.com/ctaguchi/killkan 55ddc674
bash "$PROVA_RECIPES/utils/link_texts.sh" "$text" spa data/kichwa/embedded
