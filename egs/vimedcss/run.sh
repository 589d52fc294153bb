#!/usr/bin/env bash
# Contrastive training on near-misses, on ViMedCSS's Vietnamese and English, with the paper's settings.
# Options: --corpus DIR   a copy of https://huggingface.co/datasets/tensorxt/ViMedCSS; downloaded if not given
#          --text DIR     holds eng/*.txt[.xz], for the generator; by default text/ beside the corpus, if it exists
#          --conf YAML, --stage N, --stop-stage N, --nj JOBS
# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/../../recipes
set -euo pipefail
. "$(dirname "$0")/path.sh"

method=code_switch
default_conf=conf/gpu.yaml
. "$PROVA_RECIPES/utils/run.sh"
