#!/usr/bin/env bash
# Decode and score dev, then test, where they exist, and write RESULTS.md.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

systems=(seed final)
for system in plain oracle; do
  if [[ -f exp/$system/model.json ]]; then systems+=("$system"); fi
done

for set in dev test; do
  has "data/$set" || continue
  for system in "${systems[@]}"; do
    decode_set "$system" "$set"
    prova score "data/$set" "exp/$system/decode/$set" --out "exp/$system/decode/$set/score" >/dev/null
  done
done
prova recipe results . RESULTS.md --config "$conf"
prova report . exp/report.html
