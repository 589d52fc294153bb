# shellcheck shell=bash
# What every run.sh does after parsing its options. It sets `stage`, `stop_stage`, `nj`, `conf` and the rest.

# A path as the user meant it, which stays right after run.sh changes directory.
absolute() {
  if [[ -z $1 || $1 == /* ]]; then echo "$1"; else echo "$PWD/$1"; fi
}

# Move to the recipe's directory, with prova installed and the config checked.
enter_recipe() {
  if [[ -f $conf ]]; then conf=$(absolute "$conf"); fi
  cd "$(dirname "$0")" || exit
  if [[ -n ${_setup:-} ]]; then "$_setup"; fi  # only a checkout's path.sh names one
  ((nj >= 1)) || die "--nj must be 1 or more"
  if ((stop_stage > 0)); then
    PROVA_CACHE_ALSO=$(prova recipe check "$conf")
    export PROVA_CACHE_ALSO
  else # preparing data needs no checkpoint
    prova recipe list lms "$conf" >/dev/null
  fi
}

# run_stage N NAME COMMAND...: run the command if stage N is in the chosen range.
run_stage() {
  local number=$1 name=$2
  shift 2
  if ((stage <= number && number <= stop_stage)); then
    echo "$(date '+%F %T') stage $number: $name" >&2
    "$@"
  fi
}

# Say what the stages will take. The suite's jobs run code and settings of their own, so it has no plan.
show_plan() {
  local home=. anew=()
  if [[ -n $PROVA_DRY_RUN && -d $PROVA_DRY_RUN/data ]]; then home=$PROVA_DRY_RUN; fi
  if $afresh; then anew=(--afresh); fi
  if [[ $method != suite ]]; then prova recipe plan "$conf" "$home" ${anew[@]+"${anew[@]}"}; fi
}

# Say where the model and the results are.
show_outputs() {
  if [[ -f exp/final/model.json || -f exp/final/languages.json ]]; then echo "The model:  $PWD/exp/final"; fi
  if [[ -f exp/report.html ]]; then
    echo "The report: $PWD/exp/report.html"
  elif [[ -f RESULTS.md && -d exp ]]; then
    echo "The scores: $PWD/RESULTS.md"
  fi
}

# run_stages METHOD: run recipes/METHOD/NN_*.sh in order, and then its summary.sh if it has one.
run_stages() {
  local script name
  for script in "$PROVA_RECIPES/$1"/[0-9][0-9]_*.sh; do
    name=$(basename "$script" .sh)
    run_stage "$((10#${name:0:2}))" "${name:3}" bash "$script" --conf "$conf" --nj "$nj"
  done
  script=$PROVA_RECIPES/$1/summary.sh
  if [[ -f $script ]]; then bash "$script" "$stop_stage"; fi
}
