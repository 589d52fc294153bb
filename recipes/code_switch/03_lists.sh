#!/usr/bin/env bash
# List their hypotheses for the training speech, without the LMs, which know those sentences.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

ask starts nbest
for name in ${starts[@]+"${starts[@]}"}; do
  $cuda_cmd JOB=1:"$nj" "exp/log/lists.$name.JOB.log" \
    prova teach "exp/$name" data/train "exp/$name/lists" --no-lm --beam "$nbest" --nbest "$nbest" --shard "JOB/$nj"
done
