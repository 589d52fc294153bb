#!/usr/bin/env bash
# If any system has a curriculum, score each training utterance with models that have not heard it.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

ask any_curriculum plain
$any_curriculum || exit 0
for corpus in ${corpora[@]+"${corpora[@]}"}; do
  $cuda_cmd "exp/log$corpus/tone-score.log" prova tone-score "data$corpus/train" "exp/tone$corpus" \
    --dev "data$corpus/dev" --config "$conf" --system "$plain"
done
