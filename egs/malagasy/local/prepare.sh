#!/usr/bin/env bash
# Usage: local/prepare.sh CORPUS TEXT, either of which may be empty. Makes data/.
set -euo pipefail
corpus=$(bash "$PROVA_RECIPES/utils/fetch.sh" "$1" https://github.com/dimbyr/Malagasy_Speech_Data 908b2417)
prova prep malagasy "$corpus" data --splits conf/splits.tsv
text=${2:-$(dirname "$corpus")/text}
link() { bash "$PROVA_RECIPES/utils/link_texts.sh" "$text" "$@"; }
link mlg
if [[ -d $text/fra ]]; then link fra data/exempt; fi
for code in ind msa tgl ceb; do
  if [[ -d $text/$code ]]; then link "$code" "data/relatives/$code"; fi
done
