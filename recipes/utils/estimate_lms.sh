#!/usr/bin/env bash
# For each corpus, estimate the LMs from its transcripts and the files in its text/ and embedded/text/.
# They are mixed to suit dev, if there is one.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/stage.sh"

ask lms
shopt -s nullglob
for corpus in ${corpora[@]+"${corpora[@]}"}; do
  data=data$corpus
  transcribed "$data"
  dev_options "$data"
  options=(${dev[@]+"${dev[@]}"})
  for set in dev test transfer; do
    if has "$data/$set"; then options+=(--exclude "$data/$set"); fi
  done
  for unit in ${lms[@]+"${lms[@]}"}; do
    $train_cmd "exp/log$corpus/lm.$unit.log" \
      prova lm "${train[@]}" "$data"/{,embedded/}text/* "exp/lm$corpus/$unit" --unit "$unit" \
      ${options[@]+"${options[@]}"}
  done
done
