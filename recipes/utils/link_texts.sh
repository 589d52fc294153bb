#!/usr/bin/env bash
# Usage: link_texts.sh DIR. Makes data/text point to the text files in DIR, for the LM stage.
set -euo pipefail
shopt -s nullglob
files=("$1"/*.txt "$1"/*.txt.{gz,xz,bz2})
if ((${#files[@]} == 0)); then
  echo "$1 holds no .txt files, plain or compressed; pass --text with a folder of text in the language" >&2
  exit 1
fi
mkdir -p data/text
find data/text -type l -delete
ln -s "${files[@]}" data/text/
