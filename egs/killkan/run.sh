#!/usr/bin/env bash
# Contrastive training on near-misses, and a second acoustic model, on Kichwa with switches to Spanish.
# Options: --corpus DIR   a copy of https://github.com/ctaguchi/killkan; cloned if not given
#          --text DIR     holds que/ and spa/ with *.txt[.xz]; by default text/ beside the corpus
#          --conf YAML, --stage N, --stop-stage N, --nj JOBS
# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/../../recipes
set -euo pipefail
. "$(dirname "$0")/path.sh"

method=code_switch
. "$PROVA_RECIPES/utils/run.sh"
