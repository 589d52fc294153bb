#!/usr/bin/env bash
# Decode test with every system, validate on a second corpus if there is one, and write RESULTS.md.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

ask systems zero_shot
$decode_cmd --max-jobs-run "$nj" JOB=1:"${#systems[@]}" exp/log/decode.JOB.log \
  bash "$(dirname "$0")/system.sh" --conf "$conf" --job JOB --part test

sets=()
for corpus in ${corpora[@]+"${corpora[@]}"}; do
  if [[ -d data$corpus/transfer ]]; then sets+=(--matched "data$corpus/test" --transfer "data$corpus/transfer"); fi
done
if ((${#sets[@]})); then
  $decode_cmd exp/log/cross-corpus.log \
    prova cross-corpus ${systems[@]+"${systems[@]/#/exp/}"} exp/final ${zero_shot[@]+"${zero_shot[@]}"} \
    exp/cross ${sets[@]+"${sets[@]}"} --drop-marks
fi
prova recipe results . RESULTS.md --config "$conf"
prova report . exp/report.html
grep -A 1 '^.exp/plain. is' RESULTS.md
