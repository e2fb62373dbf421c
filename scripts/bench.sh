#!/usr/bin/env bash
# Builds and runs every benchmark. The Makefile lists the settings.
source "$(dirname "$0")/common.sh"

need python3
configure_everything -DFERRY_TESTS=OFF
build "$BUILD_DIR" >&2

if [ -n "${INPUT:-}" ]; then ONLY=${ONLY:-input}; fi
exec "${python:-python3}" bench/run.py "$BUILD_DIR" ${INPUT:+--input "$INPUT"} \
    ${CSV:+--csv "$CSV"} ${ONLY:+--only "$ONLY"} ${FULL:+--full}
