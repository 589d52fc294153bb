#!/usr/bin/env bash
# Usage: local/prepare.sh CORPUS TEXT, either of which may be empty. Makes data/{train,dev,test,pool} and data/text.
set -euo pipefail
corpus=${1:-$PWD/corpus}
prova prep table "$corpus" data --language mg --source "prova's synthetic demo"
bash "$PROVA_RECIPES/utils/link_texts.sh" "${2:-$corpus/text}"
if [[ -d $corpus/varieties ]]; then
  prova prep table "$corpus/varieties" data/varieties --language mg --source "prova's synthetic demo"
fi
