#!/usr/bin/env bash
# Install prova into .venv at the top of the checkout, unless it is there already. `test` adds the test tools.
set -euo pipefail
cd "$(dirname "$0")/.."
extra=${1:+[$1]}
stamp=.venv/installed${1:+-$1}
log=build/install.log

if [[ -x .venv/bin/prova ]] && cmp -s "$stamp" <(pwd -P && cat pyproject.toml); then exit 0; fi

die() {
  echo "$*" >&2
  exit 1
}
recent() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

# step WHAT COMMAND...
step() {
  "${@:2}" >>"$log" 2>&1 && return
  tail -n 20 "$log" >&2
  die "$1 failed, for the reason above; the whole log is $PWD/$log"
}

mkdir -p build
: >"$log"
if [[ -e .venv ]]; then
  recent .venv/bin/python || die "$PWD/.venv has no working Python 3.11 or later; remove it, and run this again"
else
  for python in "${PYTHON:-python3}" python3.14 python3.13 python3.12 python3.11 ""; do
    [[ -n $python ]] || die "prova needs Python 3.11 or later; install it, or name it in \$PYTHON"
    if recent "$python"; then break; fi
    [[ -z ${PYTHON:-} ]] || die "\$PYTHON is $PYTHON, which is not Python 3.11 or later; change it or unset it"
  done
  trap 'rm -rf .venv' EXIT # only a .venv that this run made and did not finish
  step "making .venv with $python" "$python" -m venv .venv
fi

# KenLM builds from source. Look for what it needs before gigabytes are downloaded.
if ! .venv/bin/python -c 'import kenlm' 2>/dev/null; then
  ${CXX:-c++} --version >/dev/null 2>&1 ||
    die "KenLM needs a C++ compiler; install build-essential on Debian, or run xcode-select --install on macOS"
  [[ -f $(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ||
    die "KenLM needs Python's headers; install them, as with python3-dev on Debian"
fi

echo "installing prova into $PWD/.venv, with a log in $log" >&2
step "installing prova's libraries" .venv/bin/python -m pip install --no-compile --editable ".$extra"
step "building KenLM" .venv/bin/python -m prova.lm.install
(pwd -P && cat pyproject.toml) | tee .venv/installed >"$stamp"
trap - EXIT
