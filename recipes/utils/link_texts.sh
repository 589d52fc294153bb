#!/usr/bin/env bash
# Usage: link_texts.sh DIR [CODE [DATA]]. Makes DATA/text point to the text files under DIR/CODE, or else under DIR.
# Each link becomes one text of the LMs. The books of a Bible, or the shards of a corpus, are linked as one folder.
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

alone='txt|csv|tsv|xlsx|xlsm|xls|ods|lift|db|lex|dic'
together='usfm|sfm|ptx|tbt|flextext|docx|parquet|jsonl|ndjson|json'
packed='(\.(gz|xz|bz2|zst))?$'
readable="\\.($alone|$together)$packed"
in_parts="\\.($together)$packed"

files=()
while IFS= read -r -d '' file; do
  name=${file#"$folder"/}
  if [[ $name =~ $other_language ]]; then
    echo "$file is left out, as its folder is named like another language; if it is not, move it under $folder/$code" >&2
  elif [[ $name =~ $readable && $name != *.json ]]; then
    files+=("$name")
  else
    echo "$file is left out; if it is text in the language, save it as a .txt or .docx file" >&2
  fi
done < <(find -L "$folder" -mindepth 1 \( -name '.*' -o -name '~$*' -o -iname thumbs.db -o -name __MACOSX \) -prune -o -type f -print0)
if ((${#files[@]} == 0)); then
  echo "$folder holds no text, word list or lexicon; pass --text with a folder of text in the language" >&2
  exit 1
fi

mkdir -p "$links"
find "$links" -type l -delete
find "$links" -mindepth 1 -type d -empty -delete
for name in ${files[@]+"${files[@]}"}; do
  link=${name//\//__}
  home=$links
  if [[ $name =~ $in_parts ]]; then
    home=$links/${link%"${name##*/}"}$(tr '[:upper:]' '[:lower:]' <<<"${BASH_REMATCH[1]}")-files
    mkdir -p "$home"
  fi
  while [[ -e $home/$link ]]; do link=_$link; done
  ln -s "$folder/$name" "$home/$link"
done
