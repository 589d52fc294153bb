# shellcheck shell=bash
# What the suite's stages share.

ask suite

# each_language SYSTEM [SET]: train the system in every language, or decode that set with it.
each_language() {
  $cuda_cmd --max-jobs-run "$nj" JOB=1:"${#corpora[@]}" "exp/log/$1.${2:-train}.JOB.log" \
    bash "$PROVA_RECIPES/suite/system.sh" --conf "$conf" --job JOB --system "$1" ${2:+--set "$2"}
}

# score SET: decode it with every system, and write the results of the sets that are decoded so far.
score() {
  local system
  for system in ${suite[@]+"${suite[@]}"}; do each_language "$system" "$1"; done
  prova recipe results . RESULTS.md --config "$conf"
}
