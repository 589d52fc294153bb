#!/usr/bin/env bash
# Usage: link_texts.sh DIR [CODE [DATA]]. Makes DATA/text point to the text files in DIR/CODE, or else in DIR.
set -euo pipefail
shopt -s nullglob
folder=$1
links=${3:-data}/text
if [[ -n ${2:-} && -d $1/$2 ]]; then folder=$1/$2; fi
files=("$folder"/*.txt "$folder"/*.txt.{gz,xz,bz2})
if ((${#files[@]} == 0)); then
  echo "$folder holds no .txt files, plain or compressed; pass --text with a folder of text in the language" >&2
  exit 1
fi
mkdir -p "$links"
find "$links" -type l -delete
ln -s "${files[@]}" "$links/"
