#!/usr/bin/env bash
# Write docs/commands.md from the commands' own help.
set -euo pipefail
cd "$(dirname "$0")/../.."
.venv/bin/typer prova.cli utils docs --name prova --title "Commands" --output docs/commands.md
