#!/usr/bin/env bash
# If the config has an `ablate` section, run the ablations and other random seeds, and add them to RESULTS.md.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

read_list ablations
runs=${#items[@]}
if ((runs == 0)); then exit 0; fi
need_dev "the stage of the ablations"
job=(bash "$(dirname "$0")/ablation.sh" --conf "$conf" --job JOB)

prova recipe sample "$conf" data/pool exp/ablation/pool
read_list ablation-teachers
$cuda_cmd JOB=1:"${#items[@]}" exp/log/ablation.teach.JOB.log "${job[@]}" --part teach
$cuda_cmd JOB=1:"$runs" exp/log/ablation.JOB.log "${job[@]}" --part em
$train_cmd exp/log/combine.log prova recipe combine "$conf" .
prova recipe results . RESULTS.md --config "$conf"
