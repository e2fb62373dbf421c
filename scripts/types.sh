#!/usr/bin/env bash
# Compiles all but the tests with warnings as errors, and runs mypy.
source "$(dirname "$0")/common.sh"

configure_everything -DFERRY_TESTS=OFF -DFERRY_WERROR=ON
build "$BUILD_DIR"
need_python_with mypy==2.5.0 numpy matplotlib
"$python" -m mypy --cache-dir "$BUILD_DIR/mypy"
MYPYPATH=python:scripts "$python" -m mypy --cache-dir "$BUILD_DIR/mypy" bench
