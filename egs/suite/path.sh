# shellcheck shell=bash
_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export PATH="$_root/.venv/bin:$PATH" PROVA_RECIPES="$_root/recipes"
# shellcheck disable=SC2034
_setup=$_root/tools/setup.sh
