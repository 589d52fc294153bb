#!/usr/bin/env bash
# Usage: decode_nth.sh N SET SYSTEM... One job of an array: the Nth system decodes data/SET.
set -euo pipefail
position=$(($1 + 2))
name=${!position}
exec prova decode "exp/$name" "data/$2" "exp/$name/decode/$2"
