#!/usr/bin/env bash
# Tone adapters, frame-level pitch and the curriculum on 40 minutes of Kinyarwanda, which does not write its tones.
# Options: --corpus DIR   a copy of https://github.com/Andrews2017/Speech-Kinyarwanda-dataset; cloned if not given
#          --text DIR     holds kin/*.txt[.xz], text for the LMs; by default text/ beside the corpus
#          --conf YAML, --stage N, --stop-stage N, --nj JOBS
# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/../../recipes
set -euo pipefail
. "$(dirname "$0")/path.sh"

method=tone
. "$PROVA_RECIPES/utils/run.sh"
