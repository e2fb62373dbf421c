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
run_tests "$BUILD_DIR" ${LABEL:+--label-regex "$LABEL"}
