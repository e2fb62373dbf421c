#!/bin/sh
# same_answers.sh <example_transactions> <command that runs the MPI example>... [file]
# Passes if both print the same summary and ranking. With DATA set, the last argument is their input.
set -eu
single=$1
shift
input=
if [ -n "${DATA:-}" ]; then
  for input; do :; done
fi

answers() {
  output=$("$@")
  printf '%s\n' "$output" | grep -E '^(input|most frequent|  item|check)'
}

expected=$(answers "$single" ${input:+"$input"})
found=$(answers "$@")
printf '%s\n' "$found"
[ "$found" = "$expected" ] || { printf 'but one rank gives:\n%s\n' "$expected"; exit 1; }
