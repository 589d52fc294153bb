#!/usr/bin/env bash
# Usage: local/prepare.sh CORPUS TEXT CONF, any of which may be empty. Makes data/.
set -euo pipefail
corpus=
text=
prep_options=()
# shellcheck disable=SC1091
. conf/corpus.sh
corpus=${1:-$corpus}
text=${2:-$text}
if [[ -z $corpus ]]; then
  echo "no recordings are named; make a recipe with prova new, or pass --corpus" >&2
  exit 1
fi
data=data
if [[ -n ${PROVA_DRY_RUN:-} && ! -d data/all ]]; then # aligning would download a model and train it
  data=$PROVA_DRY_RUN/data
  prep_options+=(--no-align)
fi
if [[ -n $text ]]; then bash "$PROVA_RECIPES/utils/link_texts.sh" "$text" "" "$data"; fi
if [[ -n ${3:-} ]]; then prep_options+=(--config "$3"); fi # for aligning long transcripts
prova prep field "$corpus" "$data/all" --language conf/language.yaml ${prep_options[@]+"${prep_options[@]}"}
# Training cross-validates, so no speech is spent on dev. A folder that has a dev set keeps it.
shares=(--dev 0)
if [[ -f data/dev/cuts.jsonl.gz ]]; then shares=(); fi
if [[ $data != data ]] && (($(grep -c ' .' "$data/all/text") < 2)); then shares+=(--test 0); fi # one transcript, as yet uncut
prova split "$data/all" "$data" ${shares[@]+"${shares[@]}"}
