#!/usr/bin/env bash
# PROVA-MG on read Malagasy: 29 transcribed minutes of one voice, and 145 untranscribed minutes of two.
# Options: --corpus DIR   a copy of https://github.com/dimbyr/Malagasy_Speech_Data; cloned if not given
#          --text DIR     holds mlg/*.txt[.xz] for the LMs, and may hold fra/, ind/, msa/, tgl/ and ceb/;
#                         by default text/ beside the corpus
#          --conf YAML, --stage N, --stop-stage N, --nj JOBS
# It ends with stage 8. --stage 9 then runs the ablations, the prior and the latents.
# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/../../recipes
set -euo pipefail
. "$(dirname "$0")/path.sh"

method=prova_mg
last_stage=8
. "$PROVA_RECIPES/utils/run.sh"
