# Moves to a temporary folder that holds a copy of the programs and projects that use Ferry.
# CMakeLists.txt sets the variables in capitals.
set -euo pipefail
unset FERRY_BACKEND PYTHONPATH CMAKE_ARGS MAKEFLAGS DESTDIR
# The MPI program is one process, and needs neither a launcher nor a network.
export OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self OMPI_MCA_osc=sm
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export TMPDIR=$work # Open MPI programs that start together would race for one folder in /tmp
cp -R "$SOURCE"/tests/install/{programs,find_package,fetch_content} "$work"
cd "$work"

# The programs must load the Ferry under test, though LD_LIBRARY_PATH may name another. So they are
# linked with the kind of search path that comes first, and run beside libraries that cannot load.
export LDFLAGS="${LDFLAGS:-} -Wl,--disable-new-dtags"
mkdir other_ferry
find "$BINARY"/{src,libs} -name 'libferry*.so*' -printf 'other_ferry/%f\n' | xargs touch
export LD_LIBRARY_PATH=$work/other_ferry${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

fail() {
    echo "failed: $*" >&2
    exit 1
}

skip() {
    echo "skipped: $*"
    exit 77
}

skip_without() {
    local tool
    for tool; do command -v "$tool" >/dev/null || skip "there is no $tool"; done
}

has_gpu() { [ "$WITH_CUDA" = ON ] && nvidia-smi -L 2>/dev/null | grep -q '^GPU'; }

# use_prefix <folder> has CMake and pkg-config look there.
use_prefix() {
    prefix=$1
    libraries=$prefix/$LIBDIR
    export CMAKE_PREFIX_PATH=$prefix PKG_CONFIG_PATH=$libraries/pkgconfig
}

# The tree is moved after it is installed, so that a path to its first place would show.
install_ferry() {
    cmake --install "$BINARY" --prefix "$work/first" >/dev/null
    mv first prefix
    use_prefix "$work/prefix"
}

# Commits the source tree as it is now, since it may have changes or no history, and sets $url.
make_repository() {
    skip_without git
    local git=(git --git-dir="$work/ferry.git" --work-tree="$SOURCE" -C "$SOURCE")
    git init --quiet --bare --initial-branch=main ferry.git
    mkdir -p ferry.git/info
    echo "${BINARY#"$SOURCE"}" >ferry.git/info/exclude
    "${git[@]}" add --all
    "${git[@]}" -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false \
        commit --quiet --no-verify --message=Snapshot
    url=file://$work/ferry.git
}

# build_project <folder> <argument>... builds one of the CMake projects into ./out.
build_project() {
    cmake -S "$1" -B out "${@:2}"
    cmake --build out --parallel "$(nproc)"
}

# expect <output> <command>...
expect() {
    local output
    output=$("${@:2}") || fail "${*:2}"
    [ "$output" = "$1" ] || fail "${*:2} printed '$output', and not '$1'"
}

# With no driver or no GPU, a program must load, and then say how to choose the CPU.
check_refuses_without_gpu() {
    local output
    if output=$(CUDA_VISIBLE_DEVICES='' "$@" 2>&1); then fail "$* ran with no GPU"; fi
    [[ $output == *FERRY_BACKEND=cpu* ]] || fail "$* printed '$output'"
}

# check_program <command>... runs it on each backend. It prints the version and the backend.
check_program() {
    expect "$VERSION cpu" env FERRY_BACKEND=cpu "$@"
    if has_gpu; then expect "$VERSION cuda" "$@"; fi
    if [ "$WITH_CUDA" = ON ]; then
        check_refuses_without_gpu "$@"
    else
        expect "$VERSION cpu" "$@"
    fi
}

# check_linkage <program> checks that it loads Ferry, and that <program>_static does not.
check_linkage() {
    [[ $(readelf --dynamic "$1") == *libferry.so.* ]] || fail "$1 does not load Ferry"
    [[ $(readelf --dynamic "$1_static") != *libferry* ]] || fail "$1_static loads Ferry"
}

# check_programs <program> checks it and <program>_static.
check_programs() {
    check_linkage "$1"
    [ "${1##*/}" != "$LINK_ONLY" ] || return 0
    check_program "$1"
    check_program "$1_static"
}

# Builds and runs the C program of each library in the prefix, through find_package.
check_cmake_package() {
    local name
    build_project find_package "-DCOMPONENTS=$(xargs <<<"$COMPONENTS" | tr ' ' ';')"
    for name in rows $COMPONENTS; do check_programs "out/$name"; done
}

skip_without_python() {
    [ -n "$PYTHON" ] || skip "built without the Python package"
    "$PYTHON" -c 'import pip, scikit_build_core' || skip "there is no pip or scikit-build-core"
}

# run_pip <command> <argument>... uses no index, so that it works offline.
run_pip() {
    "$PYTHON" -m pip "$@" --no-index --no-deps --no-build-isolation --check-build-dependencies \
        --no-cache-dir --disable-pip-version-check
}

check_python_package() {
    export PYTHONPATH=$work/site
    [ -f site/ferry/py.typed ] || fail "the package lacks its type marker"
    check_program "$PYTHON" programs/rows.py
}
