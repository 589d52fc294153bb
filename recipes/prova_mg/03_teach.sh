#!/usr/bin/env bash
# Transcribe dev and the pool with each teacher.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

for name in $teachers; do
  for set in dev pool; do
    jobs=$(prova recipe jobs "data/$set" "$nj")
    $cuda_cmd JOB=1:"$jobs" "exp/log/teach.$name.$set.JOB.log" \
      prova teach "$(model_of "$name")" "data/$set" "exp/teach/$name/$set" --shard "JOB/$jobs"
  done
done
