#!/usr/bin/env bash
# If the config names a second acoustic model, add it to exp/one_model.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

ask second embedded
if [[ -z $second ]]; then exit 0; fi
$decode_cmd exp/log/second.log \
  prova add-model exp/one_model exp/two_models --dev data/dev --train data/train --second "$second" --language "$embedded"
