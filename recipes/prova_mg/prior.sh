#!/usr/bin/env bash
# One job of stage 10. Options: --conf YAML, --job N, --part own (the LMs of the language itself) or system.
job=1
part=system
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

read -r family order subwords own_subwords beam < <(prova recipe list prior-settings "$conf")
if [[ $part == own ]]; then
  text=$( ((job == 1)) && echo transcripts || echo all)
else
  read -r name text relatives < <(prova recipe list priors "$conf" | sed -n "${job}p")
fi
transcribed data
texts=("${train[@]}")
if [[ $text == all ]]; then texts+=(data/text/*); fi
estimate() { prova lm ${texts[@]+"${texts[@]}"} "$@" --dev data/dev --exclude data/dev --exclude data/test; }

own=exp/priors/lm/$text
if [[ $part == own ]]; then
  estimate "$own/char" --unit char
  estimate "$own/subword" --unit subword --order "$order" --subwords "$own_subwords"
  exit
fi

lms=(--lm "$own/char" --lm "$own/subword")
if [[ -n $relatives ]]; then
  options=(--order "$order" --subwords "$subwords")
  for code in $relatives; do options+=(--relative "$code=data/relatives/$code/text"); done
  if [[ $name != *unmapped ]]; then options+=(--family "$family"); fi
  estimate "exp/priors/lm/${name##*/}" "${options[@]}"
  lms+=(--lm "exp/priors/lm/${name##*/}")
fi
prova tune exp/seed "exp/$name" --dev data/dev ${lms[@]+"${lms[@]}"} --config "$conf" --set "search.beam=$beam"
prova decode "exp/$name" data/test "exp/$name/decode/test"
