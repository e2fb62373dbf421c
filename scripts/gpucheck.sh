#!/usr/bin/env bash
# Runs the GPU tests of a finished build under compute-sanitizer: each tool, or those in $TOOL.
# $ONLY names other test programs, and $LIMIT is the seconds that each may take.
source "$(dirname "$0")/common.sh"

# Kernels with shared memory, which is all that racecheck watches: scans, narrowing, tiles and sums.
with_shared_memory=(round_trip narrow_bus ops_reduce layouts_rearranged layouts_images)

# Left out are the tests that crash a kernel, reset the device, fork, fill the card or wait for the
# host in a kernel, and those that exist for their size.
with_any_kernel=("${with_shared_memory[@]}" ops_edges ops_total core_short_rows deep_random chains
    fft_values ops_elementwise batches hazards core_memcpy core_promises core_refusals core_bind
    cpp_array cpp_view_kernels kernel_nvcc deep_user_cases deep_members deep_changes deep_parts
    deep_parcels deep_trie_kernel dlpack arrow layouts_builders layouts_conversions
    layouts_on_device layouts_refresh layouts_simulations ops_print cookbook_layouts
    cookbook_kernels)

# check <tool> <test>[:<argument>...] prints one line, and after a failure the start of the log.
check() {
    local program words log=$BUILD_DIR/gpucheck/$1-$2.log start=$SECONDS status=0
    IFS=: read -ra words <<<"$2"
    program=$(find "$BUILD_DIR/tests" -type f -name "test_${words[0]}" -print -quit)
    [ -n "$program" ] || { echo "$1 $2: not built" && return 1; }
    # Some tests make CUDA calls fail on purpose.
    timeout "${LIMIT:-120}" compute-sanitizer --tool "$1" --error-exitcode 1 --print-limit 5 \
        --report-api-errors no "$program" cuda "${words[@]:1}" >"$log" 2>&1 || status=$?
    echo "$1 $2: exit code $status after $((SECONDS - start)) s"
    [ "$status" = 0 ] || { grep -m 8 -E '^=====|on cuda: ' "$log" | cut -c 1-160 && false; }
}

PATH=$PATH:/usr/local/cuda/bin
has_command compute-sanitizer || die "compute-sanitizer is not on the PATH"
[ -d "$BUILD_DIR/tests" ] || die "there are no tests in $BUILD_DIR: run make test first"
mkdir -p "$BUILD_DIR/gpucheck"
export -f check
export BUILD_DIR

failed=()
for tool in ${TOOL:-memcheck racecheck initcheck}; do
    tests=${with_any_kernel[*]}
    [ "$tool" != racecheck ] || tests=${with_shared_memory[*]}
    # This one copies whole allocations, with the gaps between their parts, which initcheck reports.
    [ "$tool" != memcheck ] || tests+=" layouts_random:1:120"
    start=$SECONDS
    xargs -n 1 -P 3 bash -c 'check "$@"' check "$tool" <<<"${ONLY:-$tests}" || failed+=("$tool")
    say "$tool took $((SECONDS - start)) s"
done
[ ${#failed[@]} = 0 ] || die "these found faults: ${failed[*]}; see $BUILD_DIR/gpucheck"
