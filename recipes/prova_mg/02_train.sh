#!/usr/bin/env bash
# Train the seed and the other teachers on the transcribed speech; a stock checkpoint is only tuned.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

options=(--dev data/dev --config "$conf")
for unit in $(prova recipe list lms "$conf"); do options+=(--lm "exp/lm/$unit"); done

for name in $teachers; do
  checkpoint=$(prova recipe list checkpoint "$conf" --teacher "$name")
  if [[ -n $checkpoint ]]; then job=(prova tune "$checkpoint"); else job=(prova train data/train); fi
  $cuda_cmd "exp/log/train.$name.log" "${job[@]}" "$(model_of "$name")" --teacher "$name" "${options[@]}"
done
