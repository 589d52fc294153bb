#!/usr/bin/env bash
# Estimate the LMs from the training transcripts and the files in data/text, mixed to suit dev.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

shopt -s nullglob
for unit in $(prova recipe list lms "$conf"); do
  $train_cmd "exp/log/lm.$unit.log" \
    prova lm data/train data/text/* "exp/lm/$unit" --unit "$unit" --dev data/dev --exclude data/dev --exclude data/test
done
