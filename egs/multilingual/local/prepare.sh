#!/usr/bin/env bash
# Usage: local/prepare.sh CORPUS TEXT, either of which may be empty. Makes data/.
set -euo pipefail
utils=$PROVA_RECIPES/utils
text=${2:-${1:-$PWD/downloads}/text}
rw=$(bash "$utils/fetch.sh" "${1:+$1/kinyarwanda}" https://github.com/Andrews2017/Speech-Kinyarwanda-dataset a0df7a32)
yo=$(bash "$utils/fetch.sh" "${1:+$1/yoruba}" https://github.com/ogunlao/yoruba_speech_project 7000026c)
prova prep kinyarwanda "$rw" data/rw --splits "$PROVA_RECIPES/../egs/kinyarwanda/conf/splits.tsv"
prova prep yoruba "$yo" data/yo --splits "$PROVA_RECIPES/../egs/yoruba/conf/splits.tsv"
bash "$utils/link_texts.sh" "$text" kin data/rw
bash "$utils/link_texts.sh" "$text" yor data/yo
