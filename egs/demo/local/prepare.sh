#!/usr/bin/env bash
# Usage: local/prepare.sh CORPUS TEXT. Makes data/{train,dev,test,pool} and data/text.
set -euo pipefail
prova prep table "$1" data --language mg
bash "$PROVA_RECIPES/utils/link_texts.sh" "$2"
