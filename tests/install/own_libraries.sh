# The examples, tests and benchmarks load the libraries of their own build, and not the Ferry that
# common.sh puts in LD_LIBRARY_PATH.
source "$(dirname "$0")/common.sh"

checked=0
while read -r program; do
    [[ $(readelf --dynamic "$program" 2>/dev/null) == *'[libferry'* ]] || continue
    ldd "$program" >loaded || fail "$program does not load: $(cat loaded)"
    if grep libferry loaded | grep -vF "=> $BINARY/"; then fail "$program loads these"; fi
    checked=$((checked + 1))
done < <(find "$BINARY"/{examples,tests,bench} -type f -executable 2>/dev/null)
[ "$checked" != 0 ] || fail "no program in $BINARY links Ferry"
