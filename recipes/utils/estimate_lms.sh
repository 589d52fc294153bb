#!/usr/bin/env bash
# For each corpus, estimate the LMs from its transcripts and the files in its text/ and embedded/text/, mixed to suit dev.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/stage.sh"

shopt -s nullglob
for corpus in "${corpora[@]}"; do
  data=data$corpus
  transcribed "$data"
  options=(--dev "$data/dev" --exclude "$data/dev" --exclude "$data/test")
  if [[ -d $data/transfer ]]; then options+=(--exclude "$data/transfer"); fi
  for unit in $(prova recipe list lms "$conf"); do
    $train_cmd "exp/log$corpus/lm.$unit.log" \
      prova lm "${train[@]}" "$data"/{,embedded/}text/* "exp/lm$corpus/$unit" --unit "$unit" "${options[@]}"
  done
done
