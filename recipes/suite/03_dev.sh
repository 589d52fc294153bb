#!/usr/bin/env bash
# Score each corpus's dev, which is for choosing between designs.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"
# shellcheck source=recipes/suite/systems.sh
. "$(dirname "$0")/systems.sh"

score dev
