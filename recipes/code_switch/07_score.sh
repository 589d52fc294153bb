#!/usr/bin/env bash
# Decode test with every system, try the word identifier against the tags, and write RESULTS.md.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

ask switching
$decode_cmd --max-jobs-run "$nj" JOB=1:"${#switching[@]}" exp/log/decode.JOB.log \
  bash "$(dirname "$0")/system.sh" --conf "$conf" --job JOB --part test
for name in start two_models; do
  if [[ -f exp/$name/model.json ]]; then
    for set in dev test; do decode_set "$name" "$set"; done
  fi
done

shopt -s nullglob
texts=(data/embedded/text/*)
if ((${#texts[@]})); then
  $train_cmd exp/log/tag.log \
    prova tag data/test exp/identifier --matrix data/train ${texts[@]+"${texts[@]/#/--embedded=}"}
fi
prova recipe results . RESULTS.md --config "$conf"
grep '^.exp/final' RESULTS.md
