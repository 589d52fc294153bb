#!/usr/bin/env bash
# Train each system on all the corpora together, and decode dev.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

ask systems
$cuda_cmd --max-jobs-run "$nj" JOB=1:"${#systems[@]}" exp/log/train.JOB.log \
  bash "$(dirname "$0")/system.sh" --conf "$conf" --job JOB --part train
