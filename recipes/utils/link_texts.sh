#!/usr/bin/env bash
# Usage: link_texts.sh DIR [CODE [DATA]]. Makes DATA/text point to the text files under DIR/CODE, or else under DIR.
set -euo pipefail
shopt -s nocasematch
folder=${1%/}
code=${2:-}
links=${3:-data}/text
if [[ $folder != /* ]]; then folder=$PWD/$folder; fi
other_language='^$'
if [[ -n $code && -d $folder/$code ]]; then
  folder=$folder/$code
elif [[ -n $code ]]; then
  other_language='^[a-z]{2,3}/'
fi

files=()
while IFS= read -r -d '' file; do
  name=${file#"$folder"/}
  if [[ $name =~ $other_language ]]; then
    echo "$file is left out, as its folder is named like another language; if it is not, move it under $folder/$code" >&2
  elif [[ $name == *.txt || $name == *.txt.gz || $name == *.txt.xz || $name == *.txt.bz2 ]]; then
    files+=("$name")
  else
    echo "$file is left out; if it is text in the language, save it as a .txt file" >&2
  fi
done < <(find -L "$folder" -mindepth 1 -name '.*' -prune -o -type f -print0)
if ((${#files[@]} == 0)); then
  echo "$folder holds no .txt files, plain or compressed; pass --text with a folder of text in the language" >&2
  exit 1
fi

mkdir -p "$links"
find "$links" -type l -delete
for name in ${files[@]+"${files[@]}"}; do
  link=${name//\//__}
  while [[ -e $links/$link ]]; do link=_$link; done
  ln -s "$folder/$name" "$links/$link"
done
