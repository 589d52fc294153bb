#!/usr/bin/env bash
# Usage: fetch.sh DIR URL COMMIT. Prints DIR, or if that is empty the path of a clone under downloads/.
set -euo pipefail
if [[ -n $1 ]]; then exec echo "$1"; fi
clone=$PWD/downloads/$(basename "$2")
if [[ -n ${PROVA_DRY_RUN:-} && ! -d $clone ]]; then
  echo "a full run first downloads $2, and the rest of the plan needs it; to see that now, pass a copy with --corpus" >&2
  exit 1
fi
if [[ ! -d $clone ]]; then
  git clone "$2" "$clone" >&2 || {
    echo "could not clone $2; get a copy and pass it with --corpus" >&2
    exit 1
  }
fi
git -C "$clone" checkout --quiet "$3"
echo "$clone"
