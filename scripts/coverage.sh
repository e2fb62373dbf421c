#!/usr/bin/env bash
# Measures which lines of src/ and libs/ the tests reach, without CUDA, on each vector path.
source "$(dirname "$0")/common.sh"

folder=$BUILD_DIR/coverage
need_build_tools
want_optional_libraries
need_python_with "gcovr>=7"
CC=gcc CXX=g++ configure "$folder" -DFERRY_CUDA=OFF -DFERRY_COVERAGE=ON -DCMAKE_BUILD_TYPE=Debug \
    -DCMAKE_C_FLAGS_DEBUG= -DCMAKE_CXX_FLAGS_DEBUG=
build "$folder"

find "$folder" -name '*.gcda' -delete
LEFT_OUT=$slow_tests run_programs "$folder"
for path in avx2 portable; do
    FERRY_SIMD=$path run_programs "$folder" --label-regex '^core$'
done

say "left out, since they run only on a GPU: CUDA files, and C files that only a CUDA build has"
"$python" -m gcovr --root . --filter src/ --filter libs/ -j "$JOBS" \
    --merge-mode-functions=merge-use-line-min --no-html-syntax-highlighting \
    --gcov-ignore-parse-errors=suspicious_hits.warn_once_per_file --txt --print-summary \
    --html-details "$folder/report/" --fail-under-line 90 -- "$folder/src" "$folder/libs"
