#!/usr/bin/env bash
# List their hypotheses for the training speech, without the LMs, which know those sentences.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

size=$(prova recipe list nbest "$conf")
for name in $(prova recipe list starts "$conf"); do
  $cuda_cmd JOB=1:"$nj" "exp/log/lists.$name.JOB.log" \
    prova teach "exp/$name" data/train "exp/$name/lists" --no-lm --beam "$size" --nbest "$size" --shard "JOB/$nj"
done
