# C programs find each shared and static library through the CMake package.
source "$(dirname "$0")/common.sh"

install_ferry
check_cmake_package

if cmake out -DCOMPONENTS=absent >log 2>&1; then fail "a missing component was found"; fi
grep -q 'the component absent is not installed' log || fail "$(cat log)"
