#!/usr/bin/env bash
# Self-train the seed under the constraints. With no pool exp/final is the seed, and after a review it is the last
# model, trained further. A model of earlier transcripts is kept as exp/previous.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

$cuda_cmd exp/log/final.log prova recipe final "$conf" .
self_training || exit 0

transcribed data
dev_options data
options=(--config "$conf" "${train[@]/#/--train=}" ${dev[@]+"${dev[@]}"})
if [[ -f data/pool_truth/text ]]; then options+=(--truth data/pool_truth); fi
job=(prova em exp/seed exp/route exp/final "${options[@]}" ${exempt[@]+"${exempt[@]}"})

parts=50 # for each job of an E-step, since each must first fit the calibrators
if (($(prova recipe jobs data/pool "$nj" --each "$parts") > 1)); then
  ask rounds
  for round in ${rounds[@]+"${rounds[@]}"}; do
    shared "$cuda_cmd" data/pool "$parts" "exp/log/estep.$round.log" "${job[@]}"
    $fit_cmd "exp/log/em.$round.log" "${job[@]}" --one-round
  done
fi
$fit_cmd exp/log/em.log "${job[@]}"
