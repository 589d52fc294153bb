#!/usr/bin/env bash
# Usage: summary.sh STOP_STAGE. Ends a run that has scored its systems with the WER of exp/final and of those before it.
set -euo pipefail
if (($1 < 8)); then exit 0; fi

# result SYSTEM WHEN
result() {
  if [[ -f exp/$1/decode/$set/score/wer ]]; then echo "$(head -n 1 "exp/$1/decode/$set/score/wer") exp/$1, on $set$2"; fi
}

for set in test dev; do
  if [[ -f data/$set/cuts.jsonl.gz && -f exp/final/decode/$set/score/wer ]]; then
    if [[ -d exp/previous ]]; then
      result previous ", the last model"
      result final ", the new model"
    elif [[ -f data/pool/cuts.jsonl.gz ]]; then
      result seed " before self-training"
      result final " after self-training"
    else
      result final ""
    fi
    break
  fi
done
