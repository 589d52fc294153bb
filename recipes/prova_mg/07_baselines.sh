#!/usr/bin/env bash
# Where the pool's transcripts are known, train the two systems that final is measured between.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

self_training || exit 0
if [[ ! -f data/pool_truth/text ]]; then exit 0; fi
ask baselines
$cuda_cmd JOB=1:"${#baselines[@]}" exp/log/baseline.JOB.log bash "$(dirname "$0")/baseline.sh" --conf "$conf" --job JOB
