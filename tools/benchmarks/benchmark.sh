#!/usr/bin/env bash
# Usage: benchmark.sh ROW... Installs the peers apart from prova's own libraries, and runs benchmark.py.
# With --avx2 before the rows, every program sees a CPU that has AVX2 and nothing later.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
"$root/tools/references.sh" --fast
if [[ ! -d $root/tools/ref/peers ]]; then
  # Without their dependencies: prova's environment has those, and pyctcdecode asks for an old NumPy that it does not need.
  "$root/.venv/bin/python" -m pip install --quiet --no-deps --target "$root/tools/ref/peers" \
    ctranslate2 faster-whisper flashlight-text kaldialign pyctcdecode pygtrie
fi
if [[ ${1:-} == --avx2 ]]; then
  cc -O2 -shared -fPIC -o "$root/tools/ref/avx2_only.so" "$root/tools/benchmarks/avx2_only.c"
  export LD_PRELOAD=$root/tools/ref/avx2_only.so
  shift
fi
unset PYTHONDONTWRITEBYTECODE
PYTHONPATH=$root/tools/ref/peers exec "$root/.venv/bin/python" "$root/tools/benchmarks/benchmark.py" "$@"
