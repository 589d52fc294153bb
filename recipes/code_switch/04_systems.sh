#!/usr/bin/env bash
# Mine each system's near-misses, train it on from its start, and decode dev.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

ask switching
$cuda_cmd --max-jobs-run "$nj" JOB=1:"${#switching[@]}" exp/log/system.JOB.log \
  bash "$(dirname "$0")/system.sh" --conf "$conf" --job JOB --part train
