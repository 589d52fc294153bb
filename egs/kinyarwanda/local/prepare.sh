#!/usr/bin/env bash
# Usage: local/prepare.sh CORPUS TEXT, either of which may be empty. Makes data/.
set -euo pipefail
corpus=$(bash "$PROVA_RECIPES/utils/fetch.sh" "$1" https://github.com/Andrews2017/Speech-Kinyarwanda-dataset a0df7a32)
prova prep kinyarwanda "$corpus" data --splits conf/splits.tsv
bash "$PROVA_RECIPES/utils/link_texts.sh" "${2:-$(dirname "$corpus")/text}" kin
