#!/usr/bin/env bash
# Route the pool into the four outcomes.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

self_training || exit 0
ask teachers
lattices_of pool
job=(exp/log/route.log prova route exp/calibrate data/pool ${lattices[@]+"${lattices[@]}"} exp/route)
shared "$train_cmd" data/pool 50 "${job[@]}"
$train_cmd "${job[@]}"
