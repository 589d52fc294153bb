#!/usr/bin/env bash
# Usage: local/prepare.sh CORPUS TEXT, either of which may be empty. Makes data/.
set -euo pipefail
corpus=$(bash "$PROVA_RECIPES/utils/fetch.sh" "$1" https://github.com/dimbyr/Malagasy_Speech_Data 908b2417)
prova prep malagasy "$corpus" data --splits conf/splits.tsv
bash "$PROVA_RECIPES/utils/link_texts.sh" "${2:-$(dirname "$corpus")/text}" mlg
