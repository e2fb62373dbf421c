# What every script here starts with. CMAKE_ARGS adds arguments to each configure step.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
BUILD_DIR=$(realpath -ms "${BUILD_DIR:-build}")
JOBS=${JOBS:-$(nproc)}
unset MAKEFLAGS

say() { echo "ferry: $*" >&2; }
die() {
    say "$@"
    exit 1
}

source scripts/packages.sh

need_build_tools() {
    need build-essential cmake
    want "ninja-build:its quicker builds"
    if has_command ninja; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
}

# is_turned_off <regex> is true if CMAKE_ARGS turns off an option with such a name.
is_turned_off() {
    grep -qiE -- "-D ?($1)(:BOOL)?=(OFF|NO|FALSE|0)( |$)" <<<"${CMAKE_ARGS:-}"
}

want_optional_libraries() {
    local wanted=()
    is_turned_off 'FERRY_FFTW?' || wanted+=("libfftw3-dev:FFTs on the CPU")
    is_turned_off FERRY_MPI || wanted+=("libopenmpi-dev:the MPI library")
    want "${wanted[@]}"
}

python_test_packages=('numpy>=2' pyarrow pytest 'scikit-build-core>=0.10')
python_optional_packages=(pandas scipy) # the tests that use these skip without them

# Sets $python_options to the CMake arguments that build the Python package, or leave it out.
want_python() {
    python_options=(-DFERRY_PYTHON=OFF)
    want "python3-dev:the Python package"
    has_package python3-dev || return 0
    if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
        say "python3 is older than 3.10, so going on without the Python package"
        return
    fi
    if ! python_with "${python_test_packages[@]}" "${python_optional_packages[@]}"; then
        if ! python_with "${python_test_packages[@]}"; then
            say "cannot install what its tests need, so going on without the Python package"
            return
        fi
        say "cannot install ${python_optional_packages[*]}, so going on without their tests"
    fi
    python_options=(-DFERRY_PYTHON=ON "-DPython_EXECUTABLE=$python")
}

# configure <folder> <argument>... shows CMake's warnings, and its summary of what will be built.
configure() {
    local log
    # shellcheck disable=SC2086 # CMAKE_ARGS is a list of words.
    log=$(cmake -S . -B "$@" ${CMAKE_ARGS:-}) || die "CMake failed after this:"$'\n'"$log"
    sed -n 's/^-- Ferry: /ferry: /p' <<<"$log" >&2
}

# Configures the everyday build, for this machine's GPU alone. With no GPU, the kernels are compiled
# for one that every toolkit knows.
configure_local() {
    local architecture=75
    if nvidia-smi -L 2>/dev/null | grep -q '^GPU'; then architecture=native; fi
    configure "$BUILD_DIR" "-DCMAKE_CUDA_ARCHITECTURES=${CUDAARCHS:-$architecture}" \
        -DFERRY_TESTS=ON -DFERRY_BENCH=OFF -DFERRY_PYTHON=OFF -DFERRY_WERROR=OFF "$@"
}

# Configures the everyday build with every part that this machine can have.
configure_everything() {
    need_build_tools
    want_optional_libraries
    want_python
    configure_local -DFERRY_BENCH=ON "${python_options[@]}" "$@"
}

build() { cmake --build "$@" --parallel "$JOBS"; }

run_tests() { ctest --test-dir "$@" --parallel "$JOBS" --output-on-failure --no-tests=error; }

# run_programs <folder> <argument>... is for a second build. It leaves out the tests that only
# compile or read the sources, whose results are the same in every build, and any in $LEFT_OUT.
run_programs() {
    local no_programs='^(headers\.|(cpp_)?refuses_|docs_)|_(warnings|miswritten)\.'
    run_tests "$@" --exclude-regex "$no_programs${LEFT_OUT:+|$LEFT_OUT}"
}

# These take one path over many inputs or large ones, which is slow in an instrumented build.
# shellcheck disable=SC2034 # for the scripts that read this one
slow_tests='^(faults_(ranks|limits)|layouts_(rearranged|random)|table_random|fft_chirps|deep_growth|mpi_huge)'
