#!/usr/bin/env bash
# One job of stage 9. Options: --conf YAML, --job N, --part teach (one teacher's lattices) or em (one run).
job=1
part=em
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"
home=exp/ablation
transcribed data
options=(--dev data/dev --config "$conf")

decode() {
  for set in dev test; do prova decode "$1" "data/$set" "$1/decode/$set"; done
}

if [[ $part == teach ]]; then
  ask ablation_teachers --job "$job" # name, model, and random_seed if this stage trains it
  if [[ -n $random_seed ]]; then
    lm_options
    prova train "${train[@]}" "$model" "${options[@]}" ${lm_args[@]+"${lm_args[@]}"} --set "train.seed=$random_seed"
    decode "$model"
  else
    prova teach "$model" data/test "exp/teach/$name/test"
  fi
  prova teach "$model" data/dev "exp/teach/$name/dev"
  prova teach "$model" "$home/pool" "exp/teach/$name/sample"
  exit
fi

ask ablations --job "$job" # name, start, teachers, routed, changes
pool=$home/pool
if $routed; then
  lattices_of dev
  prova calibrate data/dev ${lattices[@]+"${lattices[@]}"} "$home/$name/calibrate" --config "$conf"
  lattices_of sample
  prova route "$home/$name/calibrate" "$pool" ${lattices[@]+"${lattices[@]}"} "$home/$name/route"
  pool=$home/$name/route
fi
for change in ${changes[@]+"${changes[@]}"}; do options+=(--set "$change"); done
if [[ -f data/pool_truth/text ]]; then options+=(--truth data/pool_truth); fi
prova em "$start" "$pool" "$home/$name" "${train[@]/#/--train=}" "${options[@]}" ${exempt[@]+"${exempt[@]}"}
decode "$home/$name"
