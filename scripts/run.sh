#!/usr/bin/env bash
# Builds the transactions example, and runs it on $INPUT or on generated baskets.
source "$(dirname "$0")/common.sh"

need_build_tools
configure_local
build "$BUILD_DIR" --target example_transactions >&2
exec "$BUILD_DIR/examples/example_transactions" ${INPUT:+"$INPUT"}
