#!/usr/bin/env bash
# PROVA-MG on read Kinyarwanda with the settings of egs/malagasy: 20 transcribed minutes, and a pool of 64.
# Options: --corpus DIR   a copy of https://github.com/Andrews2017/Speech-Kinyarwanda-dataset; cloned if not given
#          --text DIR     holds kin/*.txt[.xz], text for the LMs; by default text/ beside the corpus
#          --conf YAML, --stage N, --stop-stage N, --nj JOBS
# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/../../recipes
set -euo pipefail
. "$(dirname "$0")/path.sh"

method=prova_mg
. "$PROVA_RECIPES/utils/run.sh"
