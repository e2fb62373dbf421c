#!/usr/bin/env bash
# Puts the results of make bench into the docs. $CSV may name several files, of which the last counts.
source "$(dirname "$0")/common.sh"

[ -n "${CSV:-}" ] || die "name the benchmark's results: make figures CSV=results.csv"
need_python_with matplotlib
# shellcheck disable=SC2086 # CSV is a list of words.
"$python" -B scripts/figures.py $CSV
