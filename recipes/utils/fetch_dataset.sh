#!/usr/bin/env bash
# Usage: fetch_dataset.sh DIR NAME [PATTERN...]. Prints DIR, or if that is empty the path of the Hugging Face
# dataset's files under downloads/.
set -euo pipefail
if [[ -n $1 ]]; then exec echo "$1"; fi
copy=$PWD/downloads/$(basename "$2")
if [[ -n ${PROVA_DRY_RUN:-} && ! -d $copy ]]; then
  echo "a full run first downloads $2, and the rest of the plan needs it; to see that now, pass a copy with --corpus" >&2
  exit 1
fi
patterns=()
for pattern in "${@:3}"; do patterns+=("--include=$pattern"); done
hf download "$2" --repo-type dataset --local-dir "$copy" ${patterns[@]+"${patterns[@]}"} >&2 || {
  echo "could not download $2; get a copy and pass it with --corpus" >&2
  exit 1
}
echo "$copy"
