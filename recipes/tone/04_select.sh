#!/usr/bin/env bash
# Leave exp/plain, and exp/final which is the same unless a candidate beats it on dev by more than chance.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

options=()
for corpus in ${corpora[@]+"${corpora[@]}"}; do options+=(--dev "data$corpus/dev"); done
ask plain candidates
$decode_cmd exp/log/select.plain.log prova select "exp/$plain" exp/plain ${options[@]+"${options[@]}"}
$decode_cmd exp/log/select.final.log \
  prova select ${candidates[@]+"${candidates[@]/#/exp/}"} exp/final --baseline "exp/$plain" ${options[@]+"${options[@]}"}
