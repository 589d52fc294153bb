# shellcheck shell=bash
# The body of a recipe's run.sh, which sets `method` and may set `default_conf` first.
# If it sets `last_stage`, later stages run only when --stage or --stop-stage names one.
stage=0
stop_stage=999
nj=2
conf=${default_conf:-conf/cpu.yaml}
corpus=
text=
dry_run=false
afresh=false
# shellcheck source=recipes/utils/parse_options.sh
. "$PROVA_RECIPES/utils/parse_options.sh"
# shellcheck source=recipes/utils/stages.sh
. "$PROVA_RECIPES/utils/stages.sh"

if ((stop_stage == 999 && stage <= ${last_stage:-999})); then stop_stage=${last_stage:-999}; fi
corpus=$(absolute "$corpus")
text=$(absolute "$text")
export PROVA_DRY_RUN= # in a dry run, a scratch folder in which stage 0 may make its data/
if $dry_run; then
  PROVA_DRY_RUN=$(mktemp -d)
  trap 'rm -rf "$PROVA_DRY_RUN"' EXIT
fi
enter_recipe
run_stage 0 prepare local/prepare.sh "$corpus" "$text" "$conf"
if $dry_run || ((stage <= 1 && stop_stage >= 1)); then show_plan; fi
if $dry_run; then exit 0; fi
if $afresh; then rm -f exp/history/last.json; fi # without which no stage goes on from the last model
run_stages "$method"
show_outputs
