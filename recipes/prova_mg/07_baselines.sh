#!/usr/bin/env bash
# Where the pool's transcripts are known, train the two systems that final is measured between.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

if [[ -f data/pool_truth/text ]]; then
  transcribed data
  dev_options data
  $cuda_cmd JOB=1:2 exp/log/baseline.JOB.log \
    bash "$(dirname "$0")/baseline.sh" JOB --config "$conf" "${train[@]/#/--train=}" ${dev[@]+"${dev[@]}"}
fi
