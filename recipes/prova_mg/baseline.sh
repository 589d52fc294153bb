#!/usr/bin/env bash
# Usage: baseline.sh JOB OPTION... One job of stage 7: 1 trains exp/plain, and 2 trains exp/oracle.
set -euo pipefail
case $1 in
  1) job=(data/pool exp/plain --set em.labels=own) ;;
  *) job=(data/pool_truth exp/oracle --set em.labels=oracle) ;;
esac
exec prova em exp/seed "${job[@]}" --truth data/pool_truth "${@:2}"
