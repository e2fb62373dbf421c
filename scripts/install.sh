#!/usr/bin/env bash
# Builds the libraries for every GPU that the toolkit supports, and installs them in $PREFIX.
source "$(dirname "$0")/common.sh"

need_build_tools
want_optional_libraries
configure "$BUILD_DIR/release" -DFERRY_TESTS=OFF "-DCMAKE_INSTALL_PREFIX=${PREFIX:-/usr/local}"
build "$BUILD_DIR/release"
cmake --install "$BUILD_DIR/release"
# The loader finds a library in /usr/local/lib only through its cache.
if [ "$(id -u)" = 0 ] && [ -z "${PREFIX:-}${DESTDIR:-}" ]; then ldconfig; fi
