#!/usr/bin/env bash
# One model for Kinyarwanda and Yoruba, on the speech of egs/kinyarwanda and egs/yoruba, selected for each language.
# Options: --corpus DIR   holds kinyarwanda/ and yoruba/; both are cloned if not given
#          --text DIR     holds kin/ and yor/, text for the LMs; by default text/ in the corpus
#          --conf YAML, --stage N, --stop-stage N, --nj JOBS
# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/../../recipes
set -euo pipefail
. "$(dirname "$0")/path.sh"

method=tone
. "$PROVA_RECIPES/utils/run.sh"
