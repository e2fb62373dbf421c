# Programs build against the unpacked Debian packages, which name what they need.
source "$(dirname "$0")/common.sh"

skip_without dpkg-deb dpkg-shlibdeps file
cpack --config "$BINARY/CPackConfig.cmake" -G DEB -B "$work"

expect "$VERSION" dpkg-deb --field libferry-dev_*.deb Version
depends=$(dpkg-deb --field libferry-dev_*.deb Depends)
[[ $depends == libc6* && $depends != *,* ]] || fail "the core depends on '$depends'"
for name in $COMPONENTS; do
    depends=$(dpkg-deb --field "libferry-$name-dev"_*.deb Depends)
    [[ $depends == *libferry-dev* ]] || fail "$name depends on '$depends'"
done

for package in *.deb; do dpkg-deb --extract "$package" root; done
use_prefix "$work/root/usr"
check_cmake_package
