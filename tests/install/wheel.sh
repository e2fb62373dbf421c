# A wheel, built from a copy of the source, holds the Python package and nothing else.
# The C files are not optimised, which saves time.
source "$(dirname "$0")/common.sh"

skip_without_python
make_repository
git clone --quiet "$url" source
CMAKE_ARGS="-DFERRY_CUDA=$WITH_CUDA -DCMAKE_C_FLAGS_RELEASE=-O0" \
    run_pip wheel --wheel-dir dist ./source
rm -rf source

run_pip install --target site dist/ferry_gpu-"$VERSION"-*.whl
expect "$(printf '%s\n' site/ferry "site/ferry_gpu-$VERSION.dist-info")" ls -d site/*
check_python_package
