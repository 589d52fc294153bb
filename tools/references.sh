#!/usr/bin/env bash
# Put the outside programs that the tests compare with into tools/ref: lmplz, and k2 in a Python of its own.
# lmplz needs CMake and Boost. PyPI's k2 needs Python 3.9, which $PYTHON39 may name. Tests skip what is absent.
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p tools/ref
ref=$PWD/tools/ref

if ! "$ref/k2/bin/python" -c 'import k2' 2>/dev/null; then
  "${PYTHON39:-python3.9}" -m venv "$ref/k2"
  "$ref/k2/bin/python" -m pip install --quiet --no-compile k2==1.23.4 'numpy<2'
fi &
k2=$!

tools/setup.sh test
name=lmplz build=None
if [[ ${1:-} == --fast ]]; then name=lmplz-fast build=Release; fi # slow to compile, so only for the benchmark
if [[ ! -x $ref/$name ]]; then
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  .venv/bin/python -m pip download --quiet --no-deps --no-binary kenlm --dest "$work" kenlm
  tar -xzf "$work"/kenlm-*.tar.gz -C "$work" --strip-components 1
  cmake -S "$work" -B "$work/build" -DCMAKE_BUILD_TYPE="$build" -DCMAKE_CXX_FLAGS="-w -DNDEBUG" >/dev/null
  cmake --build "$work/build" --parallel 2 --target lmplz build_binary >/dev/null
  cp "$work/build/bin/build_binary" "$ref/"
  cp "$work/build/bin/lmplz" "$ref/$name"
fi

wait "$k2"
