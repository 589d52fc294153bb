#!/usr/bin/env bash
# The main job on a few minutes of synthetic, Malagasy-like speech. It installs prova first if need be.
# Options: --stage N, --stop-stage N, --nj JOBS, --conf YAML, --corpus DIR (with utterances.tsv), --text DIR
# It ends with stage 8. --stage 11 then tries the latents.
# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/../../recipes
set -euo pipefail
. "$(dirname "$0")/path.sh"

method=prova_mg
last_stage=8
. "$PROVA_RECIPES/utils/run.sh"
