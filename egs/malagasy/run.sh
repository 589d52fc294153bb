#!/usr/bin/env bash
# PROVA-MG on read Malagasy: 29 transcribed minutes of one voice, and 163 untranscribed minutes of two.
# Options: --corpus DIR   a copy of https://github.com/dimbyr/Malagasy_Speech_Data; cloned if not given
#          --text DIR     holds mlg/*.txt[.xz], text for the LMs; by default text/ beside the corpus
#          --conf YAML    conf/cpu.yaml or conf/gpu.yaml
#          --stage N, --stop-stage N, --nj JOBS
# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/../../recipes
set -euo pipefail
. "$(dirname "$0")/path.sh"

stage=0
stop_stage=100
nj=2
conf=conf/cpu.yaml
corpus=
text=
. "$PROVA_RECIPES/utils/parse_options.sh"
. "$PROVA_RECIPES/utils/stages.sh"

corpus=$(absolute "$corpus")
text=$(absolute "$text")
enter_recipe
run_stage 0 prepare local/prepare.sh "$corpus" "$text"
run_stages prova_mg
