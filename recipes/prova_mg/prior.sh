#!/usr/bin/env bash
# One job of stage 10. Options: --conf YAML, --job N, --part own (the LMs of the language itself) or system.
job=1
part=system
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

# estimate OUT OPTION...: an LM from the transcripts, and from the language's other text if `text` is `all`.
estimate() {
  transcribed data
  if [[ $text == all ]]; then train+=(data/text/*); fi
  prova lm "${train[@]}" "$@" --dev data/dev --exclude data/dev --exclude data/test
}
home=exp/priors/lm

if [[ $part == own ]]; then
  ask prior_texts --job "$job" # text, order, subwords
  estimate "$home/$text/char" --unit char
  estimate "$home/$text/subword" --unit subword --order "$order" --subwords "$subwords"
  exit
fi

ask priors --job "$job" # name, text, beam, and prior with its prior_options if the system has one
options=(--lm "$home/$text/char" --lm "$home/$text/subword")
if [[ -n $prior ]]; then
  estimate "$home/$prior" ${prior_options[@]+"${prior_options[@]}"}
  options+=(--lm "$home/$prior")
fi
prova tune exp/seed "exp/$name" --dev data/dev "${options[@]}" --config "$conf" --set "search.beam=$beam"
prova decode "exp/$name" data/test "exp/$name/decode/test"
