#!/usr/bin/env bash
# Lint, type-check and test prova. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/setup.sh test
unset PYTHONDONTWRITEBYTECODE  # or each of the many processes would compile torch afresh
export PATH="$PWD/.venv/bin:$PATH"

ruff check .
ruff format --check .
mypy
scripts=(.ci/run tools/*.sh tools/*/*.sh recipes/*/*.sh egs/*/*.sh egs/*/local/*.sh)
shellcheck --external-sources "${scripts[@]}"
python tools/check_shell.py "${scripts[@]}"
OMP_NUM_THREADS=1 pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder "$@"
