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
if [[ -n $text ]]; then bash "$PROVA_RECIPES/utils/link_texts.sh" "$text"; fi
if [[ -n ${3:-} ]]; then prep_options+=(--config "$3"); fi # for aligning long transcripts
prova prep field "$corpus" data/all --language conf/language.yaml ${prep_options[@]+"${prep_options[@]}"}
# Training cross-validates, so no speech is spent on dev. A folder that has a dev set keeps it.
shares=(--dev 0)
if [[ -f data/dev/cuts.jsonl.gz ]]; then shares=(); fi
prova split data/all data ${shares[@]+"${shares[@]}"}
if [[ ! -f data/pool/cuts.jsonl.gz ]]; then
  echo "$corpus has no untranscribed speech to learn from; add recordings, or run prova train on data/train" >&2
  exit 1
fi
