#!/usr/bin/env bash
# The 12 configurations of Mokgosi and others (2026): trained on Swivuriso, and tested on it and on NCHLT.
# Options: --corpus DIR   holds swivuriso/CODE/ and nchlt/nchlt_CODE/, for any of zul, xho, sot, tsn, ven and tso
#          --conf YAML, --stage N, --stop-stage N, --nj JOBS
# shellcheck source-path=SCRIPTDIR source-path=SCRIPTDIR/../../recipes
set -euo pipefail
. "$(dirname "$0")/path.sh"

default_conf=conf/gpu.yaml
method=tone
. "$PROVA_RECIPES/utils/run.sh"
