#!/usr/bin/env bash
# Usage: local/prepare.sh CORPUS TEXT, either of which may be empty. Makes data/.
set -euo pipefail
if [[ ! -d $1/swivuriso ]]; then
  echo "Swivuriso is gated and NCHLT is behind a form; get them as README.md says, and pass --corpus" >&2
  exit 1
fi
for code in zul xho sot tsn ven tso; do
  if [[ ! -d $1/swivuriso/$code ]]; then
    echo "$1/swivuriso has no $code, so that language is left out" >&2
    continue
  fi
  prova prep swivuriso "$1/swivuriso/$code" "data/$code" --language "$code"
  prova prep nchlt "$1/nchlt/nchlt_$code" "exp/nchlt/$code" --language "$code"
  ln -sfn "../../exp/nchlt/$code/test" "data/$code/transfer"
done
