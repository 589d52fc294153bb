#!/usr/bin/env bash
# Leave exp/plain, and exp/final with each language's best candidate on dev.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

options=(--drop-marks)
for corpus in ${corpora[@]+"${corpora[@]}"}; do options+=(--dev "data$corpus/dev"); done
ask plain candidates
$decode_cmd exp/log/select.plain.log prova select "exp/$plain" exp/plain "${options[@]}"
$decode_cmd exp/log/select.final.log prova select ${candidates[@]+"${candidates[@]/#/exp/}"} exp/final "${options[@]}"
