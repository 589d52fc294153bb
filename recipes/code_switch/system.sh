#!/usr/bin/env bash
# One system's job. Options: --conf YAML, --job N, --part train (which also decodes dev) or test.
job=1
part=train
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

ask switching --job "$job" # name, start, and rounds of mining
if [[ $part == test ]]; then exec prova decode "exp/$name" data/test "exp/$name/decode/test"; fi

settings=(--config "$conf" --system "$name")
shopt -s nullglob
texts=(data/embedded/text/*)
model=exp/$start
lists=(--lattices "$model/lists")
data=data/train
for ((round = 1; round == 1 || round <= rounds; round++)); do
  if ((rounds)); then
    data=exp/$name/mined/$round
    prova near-miss "$model" data/train "$data" \
      ${lists[@]+"${lists[@]}"} ${texts[@]+"${texts[@]/#/--embedded=}"} "${settings[@]}"
  fi
  out=exp/$name
  if ((round < rounds)); then out=exp/$name/rounds/$round; fi
  prova train "$data" "$out" --init "$model" --dev data/dev "${settings[@]}" --set "train.seed=$round"
  model=$out
  lists=()
done
prova decode "exp/$name" data/dev "exp/$name/decode/dev"
