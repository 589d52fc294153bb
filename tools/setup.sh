#!/usr/bin/env bash
# Install prova into .venv at the top of the checkout, unless it is there already. `test` adds the test tools.
set -euo pipefail
cd "$(dirname "$0")/.."
extra=${1:+[$1]}
stamp=.venv/installed${1:+-$1}

if [[ -x .venv/bin/prova ]] && cmp -s "$stamp" <(pwd -P && cat pyproject.toml); then exit 0; fi

if [[ ! -x .venv/bin/python ]]; then
  for python in ${PYTHON:-python3 python3.13 python3.12 python3.11} ""; do
    if [[ -z $python ]]; then
      echo "prova needs Python 3.11 or later; install it, or name it in \$PYTHON" >&2
      exit 1
    fi
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then break; fi
  done
  "$python" -m venv .venv
fi
echo "installing prova into $PWD/.venv, with a log in .venv/install.log" >&2
if ! .venv/bin/python -m pip install --no-compile --editable ".$extra" >.venv/install.log 2>&1; then
  tail -n 20 .venv/install.log >&2
  echo "the installation failed; KenLM builds from source, so check for a C++ compiler and Python's headers" >&2
  exit 1
fi
(pwd -P && cat pyproject.toml) | tee .venv/installed >"$stamp"
