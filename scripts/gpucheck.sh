#!/usr/bin/env bash
# Runs the GPU tests of a finished build under compute-sanitizer: each tool, or those in $TOOL.
# $ONLY names other test programs, $LIMIT is the seconds that each may take, and LIST=1 only shows
# what would run. A new GPU test is checked unless a pattern below leaves it out.
source "$(dirname "$0")/common.sh"

# Tests that crash a kernel, reset the device, make contexts, fork, fill the card, hold a stream back
# or have a small stack; those that exist for their size; and those of other libraries' kernels.
left_out=('faults_.*' '.*streams.*' '.*_(large|trap|contexts|lifetimes?)' deep_kernels batch_mapped
    'core_(async|counts|driver|kernels|no_fallback|pending|stack)' 'layouts_cu(blas|sparse)' trace
    layouts_random)

# Kernels with shared memory, which is all that racecheck watches: scans, narrowing, tiles and sums.
with_shared_memory=(round_trip narrow_bus ops_reduce layouts_rearranged:brief layouts_images)

# These copy bytes that nothing wrote and nothing reads: the gaps between arrays that cross the bus
# together, or a refused download's. So initcheck watches only their kernels.
copies_unused_bytes='core_kept|cpp_many|many_(copies|items|page|sharing)|pinned_changes'

# This one copies whole allocations, with the gaps between their parts, which initcheck reports.
for_memcheck_alone=layouts_random:1:120

program_of() { find "$BUILD_DIR/tests" -type f -name "test_$1" -print -quit | grep .; }

# The programs that CTest runs as `test_<name> cuda`.
gpu_tests() {
    local name
    ctest --test-dir "$BUILD_DIR" --show-only | sed -nE 's/.*: (\w+)\.cuda$/\1/p' |
        while read -r name; do if program_of "$name" >/dev/null; then echo "$name"; fi; done
}

tests_for() {
    if [ "$1" = racecheck ]; then
        echo "${with_shared_memory[@]}"
    else
        gpu_tests | grep -vxE "$(IFS='|' && echo "${left_out[*]}")"
        [ "$1" != memcheck ] || echo "$for_memcheck_alone"
    fi
}

# check <tool> <test>[:<argument>...] prints one line, and after a failure the start of the log.
check() {
    local program words log=$BUILD_DIR/gpucheck/$1-$2.log start=$SECONDS status=0
    local checks_copies=yes
    [[ $1 != initcheck || ! $2 =~ ^($copies_unused_bytes)$ ]] || checks_copies=no
    IFS=: read -ra words <<<"$2"
    program=$(program_of "${words[0]}") || { echo "$1 $2: not built" && return 1; }
    [ -z "${LIST:-}" ] || { echo "$1 $2" && return; }
    # Some tests make CUDA calls fail on purpose.
    timeout "${LIMIT:-300}" compute-sanitizer --tool "$1" --error-exitcode 1 --print-limit 5 \
        --report-api-errors no --check-api-memory-access "$checks_copies" \
        "$program" cuda "${words[@]:1}" >"$log" 2>&1 || status=$?
    [ "$status" != 77 ] || { echo "$1 $2: skipped" && return; }
    echo "$1 $2: exit code $status after $((SECONDS - start)) s"
    [ "$status" = 0 ] || { grep -m 8 -E '^=====|on cuda: ' "$log" | cut -c 1-160 && false; }
}

PATH=$PATH:/usr/local/cuda/bin
[ -n "${LIST:-}" ] || has_command compute-sanitizer || die "compute-sanitizer is not on the PATH"
[ -d "$BUILD_DIR/tests" ] || die "there are no tests in $BUILD_DIR: run make test first"
mkdir -p "$BUILD_DIR/gpucheck"
export -f check program_of
export BUILD_DIR copies_unused_bytes

failed=()
for tool in ${TOOL:-memcheck racecheck initcheck}; do
    tests=${ONLY:-$(tests_for "$tool")}
    start=$SECONDS
    xargs -n 1 -P $((JOBS < 8 ? JOBS : 8)) bash -c 'check "$@"' check "$tool" <<<"$tests" || failed+=("$tool")
    [ -n "${LIST:-}" ] || say "$tool took $((SECONDS - start)) s"
done
[ ${#failed[@]} = 0 ] || die "these found faults: ${failed[*]}; see $BUILD_DIR/gpucheck"
