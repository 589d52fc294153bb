#!/usr/bin/env bash
# One job of the suite: the JOBth language of one system. Options: --conf YAML, --job N, --system NAME, and
# --set dev or test to decode that set in place of training.
job=1
system=seed
set=
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

ask lms
ask suite --job "$job" --system "$system" # name, transcripts, dev_set, held_out, code, options
language=$name
if [[ -n $code ]]; then export PYTHONPATH=$PWD/$code; fi
model=exp/$system/$language
if [[ -n $set ]]; then exec prova decode "$model" "$held_out/$set" "$model/decode/$set"; fi

shopt -s nullglob
home=exp/$system/lm/$language
for unit in ${lms[@]+"${lms[@]}"}; do
  prova lm "$transcripts" "data/$language"/{,embedded/}text/* "$home/$unit" --unit "$unit" ${dev_set:+--dev "$dev_set"} \
    --exclude "$held_out/dev" --exclude "$held_out/test" ${dev_set:+--exclude "$dev_set"}
done
lm_options "$home"
prova train "$transcripts" "$model" ${dev_set:+--dev "$dev_set"} ${options[@]+"${options[@]}"} ${lm_args[@]+"${lm_args[@]}"}
