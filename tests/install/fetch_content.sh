# A project in C alone builds Ferry as a part of itself, from a git URL.
source "$(dirname "$0")/common.sh"

make_repository
build_project fetch_content "-DFERRY_URL=$url" "-DFERRY_CUDA=$WITH_CUDA" -DCMAKE_BUILD_TYPE=Debug
check_programs out/rows
[ ! -e out/_deps/ferry-build/tests ] || fail "Ferry's tests became part of the project"
