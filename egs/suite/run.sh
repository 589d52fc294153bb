#!/usr/bin/env bash
# One config on four languages, with 20 transcribed minutes of each. Use it to judge a change to prova's defaults.
# Options: --corpus DIR   holds malagasy/, kinyarwanda/, yoruba/ and killkan/; each is cloned if this is not given
#          --text DIR     holds mlg/, kin/, yor/, que/ and spa/ with *.txt[.xz]; by default text/ in the corpus folder
#          --conf YAML, --stage N, --stop-stage N (3 stops before test is decoded), --nj JOBS
# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/../../recipes
set -euo pipefail
. "$(dirname "$0")/path.sh"

method=suite
. "$PROVA_RECIPES/utils/run.sh"
