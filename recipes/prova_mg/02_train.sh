#!/usr/bin/env bash
# Train the seed and the other teachers on the transcribed speech; a stock checkpoint is only tuned.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

lm_options
transcribed data
options=(--dev data/dev --config "$conf" "${lms[@]}")

for name in $teachers; do
  checkpoint=$(prova recipe list checkpoint "$conf" --teacher "$name")
  if [[ -n $checkpoint ]]; then job=(prova tune "$checkpoint"); else job=(prova train "${train[@]}"); fi
  $cuda_cmd "exp/log/train.$name.log" "${job[@]}" "$(model_of "$name")" --teacher "$name" "${options[@]}"
done
