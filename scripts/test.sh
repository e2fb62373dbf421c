#!/usr/bin/env bash
# Builds and runs every test, or those whose label matches $LABEL.
source "$(dirname "$0")/common.sh"

need_build_tools
want_optional_libraries
want "pkg-config:its tests" "git:the tests that install from a repository" \
    "dpkg-dev:the test of the .deb" "file:the test of the .deb"
want_python
configure_local "${python_options[@]}"
build "$BUILD_DIR"

# Processes take turns on a GPU, so with many of them every wait lasts a whole round of turns.
gpu_jobs=$((JOBS < 3 ? JOBS : 3))
if [ -n "${LABEL:-}" ]; then
    JOBS=$gpu_jobs run_tests "$BUILD_DIR" --label-regex "$LABEL"
else
    run_tests "$BUILD_DIR" --label-exclude gpu
    JOBS=$gpu_jobs run_tests "$BUILD_DIR" --label-regex gpu
fi
