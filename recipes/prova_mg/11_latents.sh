#!/usr/bin/env bash
# If the config has a `latents` section, train a model with them and one without, and add both to RESULTS.md.
# They learn from data/varieties if there is one, and otherwise from the transcripts and from what the seed is sure of in
# half an hour of the pool, which brings in the speakers that were never transcribed.
# shellcheck source=recipes/utils/stage.sh
. "$(dirname "$0")/../utils/stage.sh"

ask latents
if ((${#latents[@]} == 0)); then exit 0; fi
if [[ -d data/varieties ]]; then
  data=data/varieties
  train=("$data/train")
  lm_options exp/lm/varieties
else
  need_dev "the stage of the latents"
  data=data
  transcribed data
  home=exp/latents_pool
  prova recipe sample "$conf" data/pool "$home/sample" --minutes 30
  for set in data/dev "$home/sample"; do
    $cuda_cmd "exp/log/latents.teach.${set##*/}.log" prova teach exp/seed "$set" "$home/lattices/${set##*/}"
  done
  $train_cmd exp/log/latents.calibrate.log prova calibrate data/dev "$home/lattices/dev" "$home/calibrate" --config "$conf"
  $train_cmd exp/log/latents.route.log prova route "$home/calibrate" "$home/sample" "$home/lattices/sample" "$home/route"
  train+=("$home/route/train_high_confidence")
  lm_options
fi
for name in ${latents[@]+"${latents[@]}"}; do
  $cuda_cmd "exp/log/train.$name.log" \
    prova train "${train[@]}" "exp/$name" --dev "$data/dev" ${lm_args[@]+"${lm_args[@]}"} \
    --config "$conf" --system "$name"
  $decode_cmd "exp/log/decode.$name.log" prova decode "exp/$name" "$data/test" "exp/$name/decode/test"
done
prova recipe section . RESULTS.md latents
