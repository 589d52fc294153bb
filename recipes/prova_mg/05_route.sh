#!/usr/bin/env bash
# Route the pool into the four outcomes.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

lattices_of pool
$train_cmd exp/log/route.log prova route exp/calibrate data/pool "${lattices[@]}" exp/route
