# shellcheck shell=bash
# The start of every stage script, which runs in a recipe's directory.
# shellcheck disable=SC1091,SC2034
set -euo pipefail
. ./path.sh
. ./cmd.sh
: "${train_cmd:?set it in cmd.sh}" "${cuda_cmd:?set it in cmd.sh}" "${decode_cmd:?set it in cmd.sh}"

fit_cmd=${fit_cmd:-$cuda_cmd} # for the jobs that train, which alone can be several processes

conf=conf/cpu.yaml
nj=2
. "$PROVA_RECIPES/utils/parse_options.sh"

# ask NAME...: set the variables of these names from the config. A list becomes an array.
# ask ARRAY --job N: set the variables of one job of that array. prova/recipe/jobs.py defines both kinds.
ask() {
  local _assignments
  _assignments=$(prova recipe settings "$conf" "$@")
  eval "$_assignments"
}

# Each corpus as what follows `data` in its path: nothing for a lone one, and /CODE for each of several languages.
corpora=()
for _folder in data data/*; do
  if [[ -f $_folder/train/cuts.jsonl.gz ]]; then corpora+=("${_folder#data}"); fi
done

# Whether a data directory exists.
has() { [[ -f $1/cuts.jsonl.gz ]]; }

# Whether this run goes on from the last model with a person's corrections, in place of building everything again.
updating() { has data/reviewed && [[ $(prova recipe way "$conf" .) == update ]]; }

# Whether this run self-trains.
self_training() { has data/pool && ! updating; }

# Sets `dev` to the options that name a corpus's dev set. Without them, prova cross-validates on the transcribed speech.
dev_options() {
  dev=()
  if has "$1/dev"; then dev=(--dev "$1/dev"); fi
}

# The transcribed set on which the teachers are calibrated.
calibration_set=train
if has data/dev; then calibration_set=dev; fi

# need_dev WHAT: end a stage that compares systems on dev, if there is none.
need_dev() {
  if ! has data/dev; then
    echo "$1 needs a dev set, so it is left out; make data/dev to run it" >&2
    exit 0
  fi
}

# Sets `train` to a corpus's transcribed speech, with a person's corrections if there are any.
transcribed() {
  train=("$1/train")
  if has "$1/reviewed"; then train+=("$1/reviewed"); fi
}

# The options that name the text whose words C4 lets through.
exempt=()
for _file in data/exempt/text/*; do
  if [[ -f $_file ]]; then exempt+=(--exempt "$_file"); fi
done

# shared CMD DATA PARTS LOG COMMAND...: run the command's shards, if DATA has that many parts for each of several jobs.
# The command itself should follow, to gather them.
shared() {
  local jobs
  jobs=$(prova recipe jobs "$2" "$nj" --each "$3")
  if ((jobs > 1)); then $1 JOB=1:"$jobs" "${4%.log}.JOB.log" "${@:5}" --shard "JOB/$jobs"; fi
}

# decode_set SYSTEM SET
decode_set() {
  local call=("exp/log/decode.$1.$2.log" prova decode "exp/$1" "data/$2" "exp/$1/decode/$2")
  shared "$decode_cmd" "data/$2" 2 "${call[@]}"
  $decode_cmd "${call[@]}"
}

# Sets `lm_args` to the options that name the LMs under exp/lm, or under the directory given.
lm_options() {
  local unit
  ask lms
  lm_args=()
  for unit in ${lms[@]+"${lms[@]}"}; do lm_args+=(--lm "${1:-exp/lm}/$unit"); done
}

# Sets `lattices` to the lattice directory of each of `teachers` for one data set.
lattices_of() {
  local teacher
  lattices=()
  for teacher in ${teachers[@]+"${teachers[@]}"}; do lattices+=("exp/teach/$teacher/$1"); done
}
