#!/usr/bin/env bash
# Fit the consensus, calibrators and router on dev, or else on train, and check the pool for shift.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

self_training || exit 0
ask teachers
lattices_of pool
pool=(${lattices[@]+"${lattices[@]/#/--pool=}"})
lattices_of "$calibration_set"
$train_cmd exp/log/calibrate.log \
  prova calibrate "data/$calibration_set" ${lattices[@]+"${lattices[@]}"} exp/calibrate \
  ${pool[@]+"${pool[@]}"} --config "$conf"
