#!/usr/bin/env bash
# Usage: summary.sh STOP_STAGE. Ends a run that has scored its systems with the WER before and after self-training.
set -euo pipefail
if (($1 < 8)); then exit 0; fi
for set in test dev; do
  if [[ -f data/$set/cuts.jsonl.gz && -f exp/final/decode/$set/score/wer ]]; then
    echo "$(head -n 1 "exp/seed/decode/$set/score/wer") exp/seed, on $set before self-training"
    echo "$(head -n 1 "exp/final/decode/$set/score/wer") exp/final, on $set after self-training"
    break
  fi
done
