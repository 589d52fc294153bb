#!/usr/bin/env bash
# Usage: local/prepare.sh CORPUS TEXT, either of which may be empty. Makes data/.
set -euo pipefail
corpus=$(bash "$PROVA_RECIPES/utils/fetch.sh" "$1" https://github.com/ctaguchi/killkan 55ddc674)
prova prep killkan "$corpus" data --splits conf/splits.tsv
text=${2:-$(dirname "$corpus")/text}
bash "$PROVA_RECIPES/utils/link_texts.sh" "$text" que
bash "$PROVA_RECIPES/utils/link_texts.sh" "$text" spa data/embedded
