# The libraries define what the headers declare and no more, with the names of extend.h in a private
# version. The core needs only libc.
source "$(dirname "$0")/common.sh"

install_ferry

for shared in "$libraries"/libferry*.so; do
    nm --dynamic --defined-only --format=posix "$shared" | cut -d' ' -f1 >exported
    if grep -vE '^(ferry_\w+@@)?FERRY_(PRIVATE_)?[0-9.]+$' exported; then fail "$shared exports these"; fi
    sed -n 's/@@.*//p' exported | sort >shared_names
    nm --extern-only --defined-only "${shared%.so}.a" | awk 'NF == 3 {print $3}' | sort >static_names
    diff shared_names static_names || fail "the archive of $shared defines other names"
    sed -n 's/@@FERRY_[0-9].*//p' exported >>public
    sed -n "s/@@FERRY_PRIVATE_$VERSION\$//p" exported >>private
    readelf --dynamic "$shared" | grep -F "[${shared##*/}.${VERSION%.*}]" || fail "the soname of $shared"
done

for name in fft mpi; do
    [[ $COMPONENTS == *$name* ]] || rm -f "$prefix/include/ferry/$name.h"
done
declared_in() {
    grep -rhzoP '\nFERRY_API\s[^(;]*\b\Kferry_\w+(?=\()' "$1" | tr '\0' '\n' | sort -u
}
sort public | diff <(declared_in "$prefix/include") - || fail "the headers (<) and the public names (>) differ"
sort private | diff <(declared_in "$SOURCE/src/extend.h") - || fail "extend.h (<) and the private names (>) differ"

readelf --dynamic "$libraries/libferry.so" | grep NEEDED >needed
if grep -vE '\[(lib(c|m|dl|rt|pthread)\.|ld-)' needed; then fail "the core needs these"; fi
