# On a machine without FFTW and MPI, make install tries to get them, and says what it goes without.
source "$(dirname "$0")/common.sh"

# Commands that stand for such a machine. Its apt-get finds nothing, and its CMake only configures.
mkdir bin
stand_in() { printf '#!/bin/sh\n%s\n' "$2" >"bin/$1" && chmod +x "bin/$1"; }
stand_in id 'echo 0'
stand_in apt-get "echo \"\$*\" >>'$work/asked'; exit 1"
stand_in mpicc 'exit 1'
stand_in cc "[ \"\$1\" != -E ] && exec '$CC' \"\$@\""
stand_in cmake "[ \"\$1\" != -S ] || exec '$(command -v cmake)' \"\$@\" -DFERRY_CUDA=OFF \
    -DCMAKE_FIND_ROOT_PATH='$work' -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY \
    -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON"

# make_install <CMake arguments> leaves what it said in `said`, and asked of apt-get in `asked`.
make_install() {
    : >asked
    PATH=$work/bin:$PATH make -C "$SOURCE" install INSTALL_PACKAGES=1 BUILD_DIR="$work/build" \
        PREFIX="$work/prefix" CMAKE_ARGS="$1" >said 2>&1 || fail "$(cat said)"
}

skip_without make
make_install ""
grep -q 'install .*libfftw3-dev libopenmpi-dev' asked || fail "it asked for: $(cat asked)"
for words in "cannot install libfftw3-dev" "cannot install libopenmpi-dev" \
    "without FFTs on the CPU, since FFTW was not found" \
    "without the MPI library, since MPI was not found"; do
    grep -q "$words" said || fail "it did not say '$words', but: $(cat said)"
done

make_install "-DFERRY_FFTW=OFF -DFERRY_MPI=OFF"
if grep -iE 'fftw|mpi\b' asked said; then fail "it still wants what was turned off"; fi

# Nor does it ask for an MPI that is there.
if [[ $COMPONENTS == *mpi* ]] && command -v mpicc >/dev/null; then
    rm bin/mpicc
    make_install ""
    if grep openmpi asked; then fail "it asked for MPI again"; fi
fi
