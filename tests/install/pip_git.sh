# pip installs from a git URL. This build is without CUDA, as on a machine with no toolkit,
# and unoptimised, which halves its time.
source "$(dirname "$0")/common.sh"

skip_without_python
make_repository
WITH_CUDA=OFF
CMAKE_ARGS="-DFERRY_CUDA=OFF -DCMAKE_C_FLAGS_RELEASE=-O0" run_pip install --target site "git+$url"
check_python_package
