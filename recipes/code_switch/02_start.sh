#!/usr/bin/env bash
# Train the models that every system goes on from.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

lm_options
ask starts
for name in ${starts[@]+"${starts[@]}"}; do
  shared "$cuda_cmd" data/train 2 "exp/log/features.$name.log" \
    prova features data/train --speeds --config "$conf" --system "$name"
  $fit_cmd "exp/log/train.$name.log" \
    prova train data/train "exp/$name" --dev data/dev ${lm_args[@]+"${lm_args[@]}"} --config "$conf" --system "$name"
done
