#!/usr/bin/env bash
# Train with the first row's 15 and 5 minutes, and then with all 20 and no dev set.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"
# shellcheck source=recipes/suite/systems.sh
. "$(dirname "$0")/systems.sh"

for system in ${suite[@]+"${suite[@]}"}; do
  if [[ $system != release ]]; then each_language "$system"; fi
done
