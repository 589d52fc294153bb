#!/usr/bin/env bash
# Usage: local/prepare.sh CORPUS TEXT, either of which may be empty. Makes data/.
set -euo pipefail
corpus=${1:-$PWD/downloads/malagasy}
text=${2:-$(dirname "$corpus")/text}

if [[ -z $1 && ! -d $corpus ]]; then
  source=https://github.com/dimbyr/Malagasy_Speech_Data
  git clone "$source" "$corpus" || {
    echo "could not clone $source; get a copy and pass it with --corpus" >&2
    exit 1
  }
  git -C "$corpus" checkout --quiet 908b2417
fi
prova prep malagasy "$corpus" data --splits conf/splits.tsv

if [[ ! -d $text ]]; then
  echo "$text does not exist; gather the Malagasy text that egs/malagasy/README.md lists, and pass it with --text" >&2
  exit 1
fi
if [[ -d $text/mlg ]]; then text=$text/mlg; fi
bash "$PROVA_RECIPES/utils/link_texts.sh" "$text"
