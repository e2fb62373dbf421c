#!/usr/bin/env bash
# Checks the format of all code, and runs clang-tidy, ruff and shellcheck on it.
source "$(dirname "$0")/common.sh"

# Formats and checks change between versions, so one version is preferred.
llvm_tool() {
    want "$1-14:the version that the project is checked with"
    has_command "$1-14" || need "$1"
    command -v "$1-14" || command -v "$1"
}

sources() {
    find include src libs tests examples bench python scripts -regextype egrep -regex ".*\.($1)"
}

# on_each <tool> <argument>... runs the tool once for each line of input, which ends with a file's
# name. It lists the files that fail in $faults, and goes on even if the tool crashes.
on_each() {
    # shellcheck disable=SC2016 # the inner shell expands these
    xargs -L 1 -P "$JOBS" bash -c '"$@" || echo "${1##*/} on ${*: -1}" >>"$0"' "$faults" "$@"
}

# Kernels index with 32 bits on purpose, cudaStream_t hides a pointer, and the host's pass does not
# see what device code does with a parameter or a branch.
not_for_cuda=-bugprone-narrowing-conversions,-bugprone-implicit-widening-of-multiplication-result
not_for_cuda+=,-misc-misplaced-const,-misc-unused-parameters,-bugprone-branch-clone
not_for_cuda+=,-bugprone-exception-escape,-bugprone-macro-parentheses
not_for_cuda+=,-readability-inconsistent-declaration-parameter-name
not_for_cuda+=',-clang-analyzer-*' # it would follow each of a kernel's hundreds of instances

# A second configuration, without CUDA, supplies the commands for C files that nvcc would compile.
run_clang_tidy() {
    local folder=$BUILD_DIR/tidy
    "$python" scripts/merge_commands.py "$folder" "$BUILD_DIR" "$folder/cpu" |
        sed -E "s/.*/'&'/; /\.cu'$/s/^/--checks=$not_for_cuda /" |
        on_each "$tidy" --quiet -p "$folder" 2>&1 |
        sed -E '/^[0-9]+ warnings? generated/d'
}

configure_everything
configure "$BUILD_DIR/tidy/cpu" -DFERRY_BENCH=ON -DFERRY_CUDA=OFF 2>/dev/null
need shellcheck clang libomp-dev
need_python_with ruff==0.17.8
format=$(llvm_tool clang-format)
tidy=$(llvm_tool clang-tidy)

faults=$BUILD_DIR/tidy/faults
: >"$faults"
sources 'c|h|cu|cuh|cpp|hpp' | on_each "$format" --dry-run --Werror
sources sh | xargs shellcheck .ci/run || echo shellcheck >>"$faults"
sources 'py|pyi' | xargs "$python" -m ruff format --check --quiet || echo "ruff format" >>"$faults"
sources 'py|pyi' | xargs "$python" -m ruff check --quiet || echo "ruff check" >>"$faults"
run_clang_tidy
[ ! -s "$faults" ] || die "these found faults:"$'\n'"$(sort -u "$faults")"
