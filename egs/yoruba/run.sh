#!/usr/bin/env bash
# Tone adapters, frame-level pitch and the curriculum on 40 minutes of Yoruba, which writes its tones.
# Options: --corpus DIR   a copy of https://github.com/ogunlao/yoruba_speech_project; cloned if not given
#          --text DIR     holds yor/*.txt[.xz], text for the LMs; by default text/ beside the corpus
#          --conf YAML, --stage N, --stop-stage N, --nj JOBS
# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/../../recipes
set -euo pipefail
. "$(dirname "$0")/path.sh"

method=tone
. "$PROVA_RECIPES/utils/run.sh"
