#!/usr/bin/env bash
# Usage: local/peer.sh [BACKBONE [EPOCHS]], after run.sh. On Malagasy, builds and scores prova's seed from an empty cache,
# and then the usual transformers fine-tune with the first row's word LM. Prints each one's processor time and test WER.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=egs/suite/path.sh
. ./path.sh
data=data/malagasy
tools=$PROVA_RECIPES/../tools
home=$(mktemp -d exp/peer.XXXXXX)
TIMEFORMAT='processor time: %0U s user, %0S s system'

time {
  for unit in char word; do
    prova lm "$data/train" "$data"/text/* "$home/$unit" --unit "$unit" --exclude "$data/dev" --exclude "$data/test"
  done
  PROVA_CACHE=$home/cache prova train "$data/train" "$home/seed" --lm "$home/char" --lm "$home/word"
  PROVA_CACHE=$home/cache prova decode "$home/seed" "$data/test" "$home/seed/test"
}
prova score "$data/test" "$home/seed/test"

"$tools/benchmarks/benchmark.sh" >/dev/null # with no rows, it only installs the peers
time PYTHONPATH=$tools/ref/peers python "$tools/benchmarks/peer_finetune.py" "${1:-facebook/w2v-bert-2.0}" "${2:-15}" \
  "$data/split/train" "$data/split/dev" "$data/test" exp/release/lm/malagasy/word/lm.arpa "$home/peer"
prova score "$data/test" "$home/peer"
