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

# Each corpus as what follows `data` in its path: nothing for a lone one, and /CODE for each of several languages.
corpora=()
for _folder in data data/*; do
  if [[ -f $_folder/train/cuts.jsonl.gz ]]; then corpora+=("${_folder#data}"); fi
done

# Whether a data directory exists.
has() { [[ -f $1/cuts.jsonl.gz ]]; }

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

# Sets `items` to the lines of one of the config's lists.
read_list() {
  local line lines
  lines=$(prova recipe list "$1" "$conf")
  items=()
  while IFS= read -r line; do
    if [[ -n $line ]]; then items+=("$line"); fi
  done <<<"$lines"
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

# The seed is one of the teachers.
teachers=$(prova recipe list teachers "$conf")
model_of() { if [[ $1 == seed ]]; then echo exp/seed; else echo "exp/teachers/$1"; fi; }

# Sets `lms` to the options that name the LMs under exp/lm, or under the directory given.
lm_options() {
  local unit
  lms=()
  for unit in $(prova recipe list lms "$conf"); do lms+=(--lm "${1:-exp/lm}/$unit"); done
}

# Sets `lattices` to each teacher's lattice directory for one data set.
lattices_of() {
  local name
  lattices=()
  for name in $teachers; do lattices+=("exp/teach/$name/$1"); done
}
