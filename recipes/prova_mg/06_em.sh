#!/usr/bin/env bash
# Self-train the seed under the constraints.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

transcribed data
options=("${train[@]/#/--train=}" --dev data/dev --config "$conf")
if [[ -f data/pool_truth/text ]]; then options+=(--truth data/pool_truth); fi
$cuda_cmd exp/log/em.log prova em exp/seed exp/route exp/final "${options[@]}"
