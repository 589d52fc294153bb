#!/usr/bin/env bash
# Name the training transcripts that are probably wrong. Each is aligned by the seed's fold that did not train on it.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

if [[ ! -d exp/seed/folds ]] || updating; then exit 0; fi
ask seed_scores_frames
if $seed_scores_frames; then
  $cuda_cmd exp/log/verify.log prova align exp/seed data/train data/train/text exp/align/train
  grep 'disagree' exp/log/verify.log >&2 || true
fi
