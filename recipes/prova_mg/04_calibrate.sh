#!/usr/bin/env bash
# Fit the consensus, calibrators and router on dev, and check the pool for shift.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

lattices_of pool
pool=("${lattices[@]/#/--pool=}")
lattices_of dev
$train_cmd exp/log/calibrate.log prova calibrate data/dev "${lattices[@]}" exp/calibrate "${pool[@]}" --config "$conf"
