#!/usr/bin/env bash
# Decode and score dev, then test, and write RESULTS.md.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

for set in dev test; do
  for system in seed final; do
    out=exp/$system/decode/$set
    $decode_cmd JOB=1:"$nj" "exp/log/decode.$system.$set.JOB.log" \
      prova decode "exp/$system" "data/$set" "$out" --shard "JOB/$nj"
    $decode_cmd "exp/log/decode.$system.$set.log" prova decode "exp/$system" "data/$set" "$out"
    prova score "data/$set" "$out" --out "$out/score" >/dev/null
  done
done
prova recipe results . RESULTS.md

echo "$(head -n 1 exp/seed/decode/test/score/wer) exp/seed, on test before self-training"
echo "$(head -n 1 exp/final/decode/test/score/wer) exp/final, on test after self-training"
