#!/usr/bin/env bash
# If the config has an `ablate` section, run the ablations and other random seeds, and add them to RESULTS.md.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

ask ablations ablation_teachers
if ((${#ablations[@]} == 0)); then exit 0; fi
need_dev "the stage of the ablations"
job=(bash "$(dirname "$0")/ablation.sh" --conf "$conf" --job JOB)

prova recipe sample "$conf" data/pool exp/ablation/pool
$cuda_cmd JOB=1:"${#ablation_teachers[@]}" exp/log/ablation.teach.JOB.log "${job[@]}" --part teach
$cuda_cmd JOB=1:"${#ablations[@]}" exp/log/ablation.JOB.log "${job[@]}" --part em
$train_cmd exp/log/combine.log prova recipe combine "$conf" .
prova recipe results . RESULTS.md --config "$conf"
