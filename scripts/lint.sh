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
    find include src tests examples bench python scripts -regextype egrep -regex ".*\.($1)"
}

# clang cannot parse the headers of recent toolkits' kernels. A second configuration, without CUDA,
# therefore supplies the commands for C files that nvcc would compile.
run_clang_tidy() {
    local folder=$BUILD_DIR/tidy
    "$python" scripts/merge_commands.py "$folder" "$BUILD_DIR" "$folder/cpu" |
        xargs -d '\n' -n 1 -P "$JOBS" "$tidy" --quiet -p "$folder" 2>&1 |
        sed -E '/^[0-9]+ warnings? generated/d'
}

configure_everything
configure "$BUILD_DIR/tidy/cpu" -DFERRY_BENCH=ON -DFERRY_CUDA=OFF 2>/dev/null
need shellcheck clang libomp-dev
need_python_with ruff==0.17.8
format=$(llvm_tool clang-format)
tidy=$(llvm_tool clang-tidy)

failed=()
sources 'c|h|cu|cuh|cpp|hpp' | xargs "$format" --dry-run --Werror || failed+=(clang-format)
sources sh | xargs shellcheck .ci/run || failed+=(shellcheck)
sources 'py|pyi' | xargs "$python" -m ruff format --check --quiet || failed+=("ruff format")
sources 'py|pyi' | xargs "$python" -m ruff check --quiet || failed+=("ruff check")
run_clang_tidy || failed+=(clang-tidy)
[ ${#failed[@]} = 0 ] || die "these found faults: ${failed[*]}"
