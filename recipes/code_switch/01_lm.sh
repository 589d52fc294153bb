#!/usr/bin/env bash
# Estimate the LMs.
exec bash "$(dirname "$0")/../utils/estimate_lms.sh" "$@"
