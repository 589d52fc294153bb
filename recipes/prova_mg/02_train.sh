#!/usr/bin/env bash
# Train the seed and the other teachers on the transcribed speech; a stock checkpoint is only tuned.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

lm_options
transcribed data
dev_options data
options=(--config "$conf" ${lm_args[@]+"${lm_args[@]}"})

ask teachers
for ((job = 1; job <= ${#teachers[@]}; job++)); do
  ask teachers --job "$job" # name, model, checkpoint
  if [[ -n $checkpoint ]]; then
    $cuda_cmd "exp/log/train.$name.log" \
      prova tune "$checkpoint" "$model" --teacher "$name" --dev "data/$calibration_set" "${options[@]}"
  else
    shared "$cuda_cmd" data/train 2 "exp/log/features.$name.log" \
      prova features data/train --speeds --config "$conf" --teacher "$name"
    $fit_cmd "exp/log/train.$name.log" \
      prova train "${train[@]}" "$model" --teacher "$name" ${dev[@]+"${dev[@]}"} "${options[@]}"
  fi
done
