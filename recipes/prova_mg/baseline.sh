#!/usr/bin/env bash
# One job of stage 7, which trains exp/plain or exp/oracle. Options: --conf YAML, --job N.
job=1
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

ask baselines --job "$job" # name, pool, labels
transcribed data
dev_options data
prova em exp/seed "$pool" "exp/$name" --set "em.labels=$labels" --truth data/pool_truth \
  --config "$conf" "${train[@]/#/--train=}" ${dev[@]+"${dev[@]}"}
