#!/usr/bin/env bash
# One job of the suite: the JOBth language of one system. Options: --conf YAML, --job N, --system NAME, and
# --set dev or test to decode that set in place of training.
job=1
system=seed
set=
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

language=${corpora[job - 1]#/}
data=data/$language
model=exp/$system/$language
transcripts=$data/train
options=(--config "$conf")
held_out=$data
dev=()
case $system in
  release) # the code of the first release, with its own defaults, on copies of the data that it can read
    held_out=exp/release/data/$language
    transcripts=$held_out/split/train
    dev=(--dev "$held_out/split/dev")
    options=(--set train.seed=0)
    export PYTHONPATH=$PWD/exp/release/code
    ;;
  with_dev)
    transcripts=$data/split/train
    dev=(--dev "$data/split/dev")
    ;;
  *) options+=(--system "$system") ;;
esac

if [[ -n $set ]]; then exec prova decode "$model" "$held_out/$set" "$model/decode/$set"; fi

shopt -s nullglob
home=exp/$system/lm/$language
excluded=(--exclude "$held_out/dev" --exclude "$held_out/test" ${dev[1]+--exclude "${dev[1]}"})
for unit in $(prova recipe list lms "$conf"); do
  prova lm "$transcripts" "$data"/{,embedded/}text/* "$home/$unit" --unit "$unit" ${dev[@]+"${dev[@]}"} "${excluded[@]}"
  options+=(--lm "$home/$unit")
done
prova train "$transcripts" "$model" ${dev[@]+"${dev[@]}"} "${options[@]}"
