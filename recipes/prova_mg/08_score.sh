#!/usr/bin/env bash
# Decode and score dev, then test, where they exist, measure the learning curve, and write RESULTS.md and the report.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

systems=(final)
if has data/pool || [[ -d exp/seed/decode ]]; then systems+=(seed); fi
for system in previous plain oracle; do
  if [[ -f exp/$system/model.json ]]; then systems+=("$system"); fi
done

for set in dev test; do
  has "data/$set" || continue
  for system in "${systems[@]}"; do
    decode_set "$system" "$set"
    prova score "data/$set" "exp/$system/decode/$set" --out "exp/$system/decode/$set/score" >/dev/null
  done
done

ask curve
if $curve && ! updating; then
  lm_options
  transcribed data
  dev_options data
  $cuda_cmd exp/log/curve.log prova curve exp/seed "${train[@]}" exp/curve ${dev[@]+"${dev[@]}"} ${lm_args[@]+"${lm_args[@]}"}
fi
prova recipe results . RESULTS.md --config "$conf"
prova report . exp/report.html
