# shellcheck shell=bash
# The start of every stage script, which runs in a recipe's directory.
# shellcheck disable=SC1091,SC2034
set -euo pipefail
. ./path.sh
. ./cmd.sh
: "${train_cmd:?set it in cmd.sh}" "${cuda_cmd:?set it in cmd.sh}" "${decode_cmd:?set it in cmd.sh}"

conf=conf/cpu.yaml
nj=2
. "$PROVA_RECIPES/utils/parse_options.sh"

# The seed is one of the teachers.
teachers=$(prova recipe list teachers "$conf")
model_of() { if [[ $1 == seed ]]; then echo exp/seed; else echo "exp/teachers/$1"; fi; }

# Sets `lattices` to each teacher's lattice directory for one data set.
lattices_of() {
  local name
  lattices=()
  for name in $teachers; do lattices+=("exp/teach/$name/$1"); done
}
