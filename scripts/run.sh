#!/usr/bin/env bash
# Builds an example and runs it: $EXAMPLE, or else transactions. $INPUT is its file, if it takes one.
source "$(dirname "$0")/common.sh"

name=${EXAMPLE:-transactions}
need_build_tools
if [ -f "examples/python/$name.py" ]; then
    want_python
    [ -n "${python:-}" ] || die "the example $name needs Python 3.10 or later"
    [ "$name" != train_words ] || need_python_with "${python_test_packages[@]}" 'torch>=2.11'
    configure_local -DFERRY_PYTHON=ON "-DPython_EXECUTABLE=$python"
    build "$BUILD_DIR" --target ferry_python >&2
    nvidia-smi -L 2>/dev/null | grep -q '^GPU' || export FERRY_BACKEND=${FERRY_BACKEND:-cpu}
    PYTHONPATH=$BUILD_DIR/python exec "$python" "examples/python/$name.py" ${INPUT:+"$INPUT"}
fi

[ -f "examples/$name/$name.c" ] || [ -f "examples/$name/$name.cu" ] ||
    die "there is no example called $name; README.md lists them"
[[ $name != fft && $name != mpi_* ]] || want_optional_libraries
configure_local
build "$BUILD_DIR" --target "example_$name" >&2 ||
    die "the example $name could not be built; README.md says what each needs"
exec "$BUILD_DIR/examples/example_$name" ${INPUT:+"$INPUT"}
