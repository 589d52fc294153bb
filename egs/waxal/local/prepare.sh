#!/usr/bin/env bash
# Usage: local/prepare.sh CORPUS TEXT, either of which may be empty. Makes data/.
set -euo pipefail
corpus=${1:-$PWD/downloads/waxal}
text=${2:-$(dirname "$corpus")/text}
if [[ -z $1 ]]; then
  hf download google/WaxalNLP --repo-type dataset --local-dir "$corpus" \
    --include 'data/ASR/mlg/*' --include 'data/ASR_v2/metadata/split_map/mlg.csv' || {
    echo "could not download google/WaxalNLP; get a copy and pass it with --corpus" >&2
    exit 1
  }
fi
prova prep waxal "$corpus" data --language mg --segment
if [[ -n $2 || -d $text ]]; then bash "$PROVA_RECIPES/utils/link_texts.sh" "$text" mlg; fi
