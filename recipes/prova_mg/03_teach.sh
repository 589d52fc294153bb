#!/usr/bin/env bash
# Transcribe dev and the pool with each teacher. Without dev, each utterance of train is transcribed by the model of
# the fold that did not train on it.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

self_training || exit 0
ask teachers
for ((job = 1; job <= ${#teachers[@]}; job++)); do
  ask teachers --job "$job" # name, model
  for set in "$calibration_set" pool; do
    jobs=$(prova recipe jobs "data/$set" "$nj")
    options=(--shard "JOB/$jobs")
    if [[ $set == train ]]; then options+=(--held-out); fi
    $cuda_cmd JOB=1:"$jobs" "exp/log/teach.$name.$set.JOB.log" \
      prova teach "$model" "data/$set" "exp/teach/$name/$set" "${options[@]}"
  done
done
