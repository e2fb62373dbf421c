# Each library defines ferry_* alone, and the core has all that its headers declare and needs only libc.
source "$(dirname "$0")/common.sh"

install_ferry

for shared in "$libraries"/libferry*.so; do
    nm --dynamic --defined-only --format=posix "$shared" | cut -d' ' -f1 >exported
    if grep -vE '^(ferry_\w+@@)?FERRY_[0-9.]+$' exported; then fail "$shared exports these"; fi
    sed -n 's/@@.*//p' exported | sort >shared_names
    nm --extern-only --defined-only "${shared%.so}.a" | awk 'NF == 3 {print $3}' | sort >static_names
    diff shared_names static_names || fail "the archive of $shared defines other names"
    cat shared_names >>defined
done

for name in fft mpi; do
    [[ $COMPONENTS == *$name* ]] || rm -f "$prefix/include/ferry/$name.h"
done
grep -rhzoP '\nFERRY_API\s[^(;]*\b\Kferry_\w+(?=\()' "$prefix/include" "$SOURCE/src/extend.h" | tr '\0' '\n' | sort -u >declared
sort defined | diff declared - || fail "the headers (<) and the libraries (>) differ"

readelf --dynamic "$libraries/libferry.so" | grep NEEDED >needed
if grep -vE '\[(lib(c|m|dl|rt|pthread)\.|ld-)' needed; then fail "the core needs these"; fi
