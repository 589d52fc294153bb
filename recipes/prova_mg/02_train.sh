#!/usr/bin/env bash
# Train the seed and the other teachers on the transcribed speech; a stock checkpoint is only tuned.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

if updating; then exit 0; fi
lm_options
transcribed data
dev_options data
options=(--config "$conf" ${lm_args[@]+"${lm_args[@]}"})

ask teachers
if ! has data/pool; then teachers=(seed); fi # the others would have nothing to teach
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
