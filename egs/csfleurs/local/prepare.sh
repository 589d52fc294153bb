#!/usr/bin/env bash
# Usage: local/prepare.sh CORPUS TEXT, either of which may be empty. Makes data/.
set -euo pipefail
corpus=$(bash "$PROVA_RECIPES/utils/fetch_dataset.sh" "$1" byan/cs-fleurs 'xtts/train/*' 'read/test/*')
prova prep csfleurs "$corpus" data --language cmn
text=${2:-$(dirname "$corpus")/text}
if [[ -n $2 || -d $text/eng ]]; then bash "$PROVA_RECIPES/utils/link_texts.sh" "$text" eng data/embedded; fi
