#!/usr/bin/env bash
# If the config has a `prior` section, try the seed with each typological prior, and add them to RESULTS.md.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

ask priors prior_texts
if ((${#priors[@]} == 0)); then exit 0; fi
need_dev "the stage of the prior"
if [[ ! -d data/relatives ]]; then
  echo "there is no text of the relatives, so the prior is left out; pass --text with a folder for each" >&2
  exit 0
fi
job=(bash "$(dirname "$0")/prior.sh" --conf "$conf" --job JOB)
$train_cmd JOB=1:"${#prior_texts[@]}" exp/log/prior.own.JOB.log "${job[@]}" --part own
$decode_cmd --max-jobs-run "$nj" JOB=1:"${#priors[@]}" exp/log/prior.JOB.log "${job[@]}" --part system
prova recipe section . RESULTS.md prior --config "$conf"
