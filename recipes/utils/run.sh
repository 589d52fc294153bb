# shellcheck shell=bash
# The body of a recipe's run.sh, which sets `method` and may set `default_conf` first.
# If it sets `last_stage`, later stages run only when --stage or --stop-stage names one.
stage=0
stop_stage=999
nj=2
conf=${default_conf:-conf/cpu.yaml}
corpus=
text=
# shellcheck source=recipes/utils/parse_options.sh
. "$PROVA_RECIPES/utils/parse_options.sh"
# shellcheck source=recipes/utils/stages.sh
. "$PROVA_RECIPES/utils/stages.sh"

if ((stop_stage == 999 && stage <= ${last_stage:-999})); then stop_stage=${last_stage:-999}; fi
corpus=$(absolute "$corpus")
text=$(absolute "$text")
enter_recipe
run_stage 0 prepare local/prepare.sh "$corpus" "$text" "$conf"
run_stages "$method"
