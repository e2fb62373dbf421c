# A CUDA program, with its own copy of the runtime, binds a __device__ variable and runs a kernel.
source "$(dirname "$0")/common.sh"

[ "$WITH_CUDA" = ON ] || skip "built without CUDA"
skip_without pkg-config
install_ferry
export LD_LIBRARY_PATH=$libraries:$LD_LIBRARY_PATH

build_project find_package -DWITH_KERNEL=ON
# shellcheck disable=SC2046 # the flags are a list of words.
{
    "$CUDACXX" -c programs/kernel.cu $(pkg-config --cflags ferry)
    "$CUDACXX" kernel.o -o kernel $(pkg-config --libs ferry)
    "$CUDACXX" -x cu programs/kernel.cu -o kernel_static $(pkg-config --cflags --libs ferry-static)
}
check_linkage kernel
check_linkage out/kernel

programs=({.,out}/kernel{,_static})
for program in "${programs[@]}"; do check_refuses_without_gpu "$program"; done
has_gpu || skip "the programs build and load, but there is no GPU to run them"
for program in "${programs[@]}"; do expect "2 4 6 8 10" "$program"; done
