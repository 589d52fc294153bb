#!/usr/bin/env bash
# One job of stage 9. Options: --conf YAML, --job N, --part teach (one teacher's lattices) or em (one run).
job=1
part=em
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"
home=exp/ablation
transcribed data
settings=(--dev data/dev --config "$conf")

# The seeds of other random numbers are this stage's own.
start_of() { if [[ $1 == seed-[0-9]* ]]; then echo "$home/$1"; else model_of "$1"; fi; }

decode() {
  for set in dev test; do prova decode "$1" "data/$set" "$1/decode/$set"; done
}

if [[ $part == teach ]]; then
  name=$(prova recipe list ablation-teachers "$conf" | sed -n "${job}p")
  if [[ $name == seed-[0-9]* ]]; then
    lm_options
    prova train "${train[@]}" "$home/$name" "${settings[@]}" ${lms[@]+"${lms[@]}"} --set "train.seed=${name#seed-}"
    decode "$home/$name"
  else
    prova teach "$(model_of "$name")" data/test "exp/teach/$name/test"
  fi
  prova teach "$(start_of "$name")" data/dev "exp/teach/$name/dev"
  prova teach "$(start_of "$name")" "$home/pool" "exp/teach/$name/sample"
  exit
fi

read -r name panel changes < <(prova recipe list ablations "$conf" | sed -n "${job}p")
teachers=${panel//,/ }
pool=$home/pool
if [[ $changes != *em.labels=own* ]]; then
  lattices_of dev
  prova calibrate data/dev ${lattices[@]+"${lattices[@]}"} "$home/$name/calibrate" --config "$conf"
  lattices_of sample
  prova route "$home/$name/calibrate" "$pool" ${lattices[@]+"${lattices[@]}"} "$home/$name/route"
  pool=$home/$name/route
fi
for change in $changes; do settings+=(--set "$change"); done
if [[ -f data/pool_truth/text ]]; then settings+=(--truth data/pool_truth); fi
prova em "$(start_of "${panel%%,*}")" "$pool" "$home/$name" \
  "${train[@]/#/--train=}" "${settings[@]}" ${exempt[@]+"${exempt[@]}"}
decode "$home/$name"
