#!/usr/bin/env bash
# From a folder of your own recordings and transcripts to a recogniser. prova new sets it up for a language.
# Options: --corpus DIR, --text DIR   instead of those in conf/corpus.sh
#          --conf YAML, --stage N, --stop-stage N, --nj JOBS
#          --dry-run   import the files, say what the run will take, and stop
#          --afresh    after a review, build everything again in place of going on from the last model
# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/../../recipes
set -euo pipefail
. "$(dirname "$0")/path.sh"

method=prova_mg
. "$PROVA_RECIPES/utils/run.sh"
