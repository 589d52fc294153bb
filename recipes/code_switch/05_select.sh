#!/usr/bin/env bash
# Choose on dev: exp/final among the systems that share exp/ce's backbone, and exp/one_model among all.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

decode_set start dev
for choice in final one_model; do
  best=$(prova recipe best "$conf" . "$choice")
  $decode_cmd "exp/log/select.$choice.log" prova select "exp/$best" "exp/$choice" --dev data/dev
done
