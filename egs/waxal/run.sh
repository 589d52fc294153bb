#!/usr/bin/env bash
# PROVA-MG at full size, on WAXAL's spontaneous Malagasy with no speaker in two splits.
# Options: --corpus DIR   a copy of https://huggingface.co/datasets/google/WaxalNLP; downloaded if not given
#          --text DIR     holds mlg/*.txt[.xz], text for the LMs; by default text/ beside the corpus, if it exists
#          --conf YAML, --stage N, --stop-stage N, --nj JOBS
# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/../../recipes
set -euo pipefail
. "$(dirname "$0")/path.sh"

method=prova_mg
. "$PROVA_RECIPES/utils/run.sh"
