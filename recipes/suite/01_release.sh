#!/usr/bin/env bash
# Train the first row: the first release's defaults, with 15 of the minutes as train and 5 as dev.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"
# shellcheck source=recipes/suite/systems.sh
. "$(dirname "$0")/systems.sh"

commit=08e7332
if [[ ! -d exp/release/code/prova ]]; then
  git -C "$PROVA_RECIPES" cat-file -e "$commit" || die "the suite compares with commit $commit; run it in a full clone of prova"
  mkdir -p exp/release/code
  git -C "$PROVA_RECIPES/.." archive "$commit" prova | tar -x -C exp/release/code
fi

# The transcripts are copied as they are. The profiles, which normalise the LMs' text alike, have only the keys that it knew.
for corpus in ${corpora[@]+"${corpora[@]}"}; do
  for set in split/train split/dev dev test; do
    copy=exp/release/data$corpus/$set
    mkdir -p "$copy"
    cp "data$corpus/$set"/{cuts.jsonl.gz,text} "$copy"
    cp "conf/release$corpus.json" "$copy/data.json"
  done
done
each_language release
