# Programs build against the unpacked tarball.
source "$(dirname "$0")/common.sh"

cpack --config "$BINARY/CPackConfig.cmake" -G TGZ -B "$work"
mkdir unpacked
tar -xzf "ferry-$VERSION"-*.tar.gz -C unpacked --strip-components=1
use_prefix "$work/unpacked"
check_cmake_package
