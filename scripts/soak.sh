#!/usr/bin/env bash
# Runs the C and Python soaks side by side, for $DURATION seconds.
source "$(dirname "$0")/common.sh"

seconds=${DURATION:-600}
[[ $seconds =~ ^[0-9]+$ ]] || die "DURATION must be a number of seconds, not $seconds"
need_build_tools
need python3-dev
need_python_with 'numpy>=2' pyarrow torch
configure_local -DFERRY_PYTHON=ON "-DPython_EXECUTABLE=$python"
build "$BUILD_DIR" --target test_faults_threads ferry_python

export PYTHONPATH=$BUILD_DIR/python FERRY_BACKEND=cuda
backend=cuda
if ! "$python" -B -c 'import ferry; ferry.upload([])' 2>/dev/null; then
    backend=late FERRY_BACKEND=cpu
fi
say "soaking for $seconds seconds on $backend"

log=$BUILD_DIR/soak.log
"$BUILD_DIR/tests/faults/test_faults_threads" "$backend" "$seconds" >"$log" 2>&1 &
threads=$!
trap 'kill "$threads" 2>/dev/null || true' EXIT
failed=()
"$python" -B tests/python/soak.py "$seconds" || failed+=(soak.py)
wait "$threads" || failed+=("test_faults_threads (see $log)")
trap - EXIT
tail -n 3 "$log"
[ ${#failed[@]} = 0 ] || die "these failed: ${failed[*]}"
