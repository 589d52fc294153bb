#!/usr/bin/env bash
# Decode test with every system, validate on a second corpus if there is one, and write RESULTS.md.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

mapfile -t systems < <(prova recipe list systems "$conf")
$decode_cmd --max-jobs-run "$nj" JOB=1:"${#systems[@]}" exp/log/decode.JOB.log \
  bash "$(dirname "$0")/system.sh" --conf "$conf" --job JOB --part test

sets=()
for corpus in "${corpora[@]}"; do
  if [[ -d data$corpus/transfer ]]; then sets+=(--matched "data$corpus/test" --transfer "data$corpus/transfer"); fi
done
if ((${#sets[@]})); then
  mapfile -t stock < <(prova recipe list zero-shot "$conf")
  $decode_cmd exp/log/cross-corpus.log \
    prova cross-corpus "${systems[@]/#/exp/}" exp/final "${stock[@]}" exp/cross "${sets[@]}" --drop-marks
fi
prova recipe results . RESULTS.md --config "$conf"
prova report . exp/report.html
grep -A 1 'the best candidate' RESULTS.md
