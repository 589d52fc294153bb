#!/usr/bin/env bash
# Decode test with every system, try the word identifier against the tags, and write RESULTS.md.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

mapfile -t systems < <(prova recipe list switching "$conf" | cut -d ' ' -f 1)
$decode_cmd --max-jobs-run "$nj" JOB=1:"${#systems[@]}" exp/log/decode.JOB.log \
  bash "$(dirname "$0")/../utils/decode_nth.sh" JOB test "${systems[@]}"
if [[ -f exp/two_models/model.json ]]; then
  for set in dev test; do
    job=(prova decode exp/two_models "data/$set" "exp/two_models/decode/$set")
    $decode_cmd JOB=1:"$nj" "exp/log/decode.two_models.$set.JOB.log" "${job[@]}" --shard "JOB/$nj"
    $decode_cmd "exp/log/decode.two_models.$set.log" "${job[@]}"
  done
fi

shopt -s nullglob
texts=(data/embedded/text/*)
if ((${#texts[@]})); then
  $train_cmd exp/log/tag.log prova tag data/test exp/identifier --matrix data/train "${texts[@]/#/--embedded=}"
fi
prova recipe results . RESULTS.md --config "$conf"
grep '^`exp/final`' RESULTS.md
