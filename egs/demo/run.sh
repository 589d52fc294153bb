#!/usr/bin/env bash
# The main job on a few minutes of synthetic, Malagasy-like speech. It installs prova first if need be.
# Options: --stage N, --stop-stage N, --nj JOBS, --conf YAML, --corpus DIR (with utterances.tsv), --text DIR
# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/../../recipes
set -euo pipefail
. "$(dirname "$0")/path.sh"

stage=0
stop_stage=100
nj=2
conf=conf/cpu.yaml
corpus=$(dirname "$0")/corpus
text=
. "$PROVA_RECIPES/utils/parse_options.sh"
. "$PROVA_RECIPES/utils/stages.sh"

text=$(absolute "${text:-$corpus/text}")
corpus=$(absolute "$corpus")
enter_recipe
run_stage 0 prepare local/prepare.sh "$corpus" "$text"
run_stages prova_mg
