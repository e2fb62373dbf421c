# A plain C compiler links each shared and static library through pkg-config.
source "$(dirname "$0")/common.sh"

skip_without pkg-config
install_ferry
expect "$VERSION" pkg-config --modversion ferry
export LD_LIBRARY_PATH=$libraries:$LD_LIBRARY_PATH
cd programs

# shellcheck disable=SC2046 # the flags are a list of words.
{
    # [commands]
    cc rows.c -o rows $(pkg-config --cflags --libs ferry)
    cc rows.c -o rows_static $(pkg-config --cflags --libs ferry-static)
    # [/commands]
    for name in $COMPONENTS; do
        cc "$name.c" -o "$name" $(pkg-config --cflags --libs "ferry-$name")
        cc "$name.c" -o "${name}_static" $(pkg-config --cflags --libs "ferry-$name-static")
    done
}
for name in rows $COMPONENTS; do check_programs "./$name"; done
