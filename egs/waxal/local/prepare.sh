#!/usr/bin/env bash
# Usage: local/prepare.sh CORPUS TEXT, either of which may be empty. Makes data/.
set -euo pipefail
corpus=$(bash "$PROVA_RECIPES/utils/fetch_dataset.sh" "$1" google/WaxalNLP \
  'data/ASR/mlg/*' data/ASR_v2/metadata/split_map/mlg.csv)
text=${2:-$(dirname "$corpus")/text}
prova prep waxal "$corpus" data --language mg --segment
if [[ -n $2 || -d $text ]]; then bash "$PROVA_RECIPES/utils/link_texts.sh" "$text" mlg; fi
