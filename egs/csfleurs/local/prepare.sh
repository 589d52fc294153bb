#!/usr/bin/env bash
# Usage: local/prepare.sh CORPUS TEXT, either of which may be empty. Makes data/.
set -euo pipefail
fetch=(bash "$PROVA_RECIPES/utils/fetch_dataset.sh" "$1" byan/cs-fleurs)
corpus=$("${fetch[@]}" {xtts/train,read/test}/metadata.jsonl)
if [[ -z $1 ]]; then # of the audio, only the folders that hold Mandarin
  for part in xtts/train read/test; do
    listing=$corpus/$part/metadata.jsonl
    folders=$(sed -n '/"language": *"cmn/s|.*"file_name": *"\([^"]*\)/[^"/]*".*|\1|p' "$listing" | sort -u)
    while IFS= read -r folder; do "${fetch[@]}" "$part/${folder:+$folder/}*" >/dev/null; done <<<"$folders"
  done
fi
prova prep csfleurs "$corpus" data --language cmn
text=${2:-$(dirname "$corpus")/text}
if [[ -n $2 || -d $text/eng ]]; then bash "$PROVA_RECIPES/utils/link_texts.sh" "$text" eng data/embedded; fi
