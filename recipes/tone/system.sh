#!/usr/bin/env bash
# One system's job. Options: --conf YAML, --job N, --part train (which also decodes dev) or test.
job=1
part=train
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

ask systems --job "$job" # name, curriculum
set="test"
if [[ $part == train ]]; then
  set=dev
  options=()
  for corpus in ${corpora[@]+"${corpora[@]}"}; do
    lm_options "exp/lm$corpus"
    if $curriculum; then data=exp/tone$corpus; else data=data$corpus/train; fi
    options+=("$data" --dev "data$corpus/dev" ${lm_args[@]+"${lm_args[@]}"})
  done
  prova train ${options[@]+"${options[@]}"} "exp/$name" --config "$conf" --system "$name"
fi
for corpus in ${corpora[@]+"${corpora[@]}"}; do
  prova decode "exp/$name" "data$corpus/$set" "exp/$name/decode$corpus/$set"
done
