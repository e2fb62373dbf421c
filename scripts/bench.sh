#!/usr/bin/env bash
# Builds and runs every benchmark. The Makefile lists the settings.
source "$(dirname "$0")/common.sh"

configure_everything -DFERRY_TESTS=OFF
build "$BUILD_DIR" >&2

benchmarks=("$BUILD_DIR"/bench/bin/bench_*)
if [ -n "${INPUT:-}" ]; then
    benchmarks=("$BUILD_DIR/bench/bin/bench_transfer")
    ONLY=${ONLY:-input:}
fi
arguments=(${INPUT:+--input "$INPUT"} ${CSV:+--csv "$CSV"} ${ONLY:+--only "$ONLY"} ${FULL:+--full})
if [ -n "${CSV:-}" ]; then : >"$CSV"; fi

failed=()
for benchmark in "${benchmarks[@]}"; do
    "$benchmark" "${arguments[@]}" || failed+=("${benchmark##*/}")
done
[ ${#failed[@]} = 0 ] || die "these failed: ${failed[*]}"
