# Finds the tools that a command needs, and installs the missing ones where it can.
# INSTALL_PACKAGES=0 forbids installing.

has_command() { command -v "$1" >/dev/null; }
has_header() { echo "#include <$1>" | cc -E - >/dev/null 2>&1; }

# Asks for the tool itself and not dpkg, since it may have come from elsewhere.
has_package() {
    case $1 in
    build-essential) has_command cc && has_command c++ ;;
    ninja-build) has_command ninja ;;
    libfftw3-dev) has_header fftw3.h ;;
    libopenmpi-dev) mpicc -E -x c -include mpi.h /dev/null >/dev/null 2>&1 ;;
    gcc-aarch64-linux-gnu) has_command aarch64-linux-gnu-gcc ;;
    libc6-dev-arm64-cross) echo '#include <stdio.h>' | aarch64-linux-gnu-gcc -E - >/dev/null 2>&1 ;;
    qemu-user) has_command qemu-aarch64 ;;
    dpkg-dev) has_command dpkg-shlibdeps ;;
    python3-venv) python3 -c 'import ensurepip' 2>/dev/null ;;
    python3-dev) test -f "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' \
        2>/dev/null)/Python.h" ;;
    libomp-dev) echo '#include <omp.h>' | clang -E - >/dev/null 2>&1 ;;
    libclang-rt-dev) echo 'int main(void) {}' |
        clang -x c -fsanitize=address -o /dev/null - 2>/dev/null ;;
    *) has_command "$1" ;;
    esac
}

may_install() { [ "${INSTALL_PACKAGES:-1}" != 0 ]; }

apt_install() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=0
        -o Acquire::http::Timeout=15)
    may_install && has_command apt-get || return 1
    if [ "$(id -u)" != 0 ]; then
        sudo -n true 2>/dev/null || return 1
        apt=(sudo -n "${apt[@]}")
    fi
    say "installing the Debian packages $*"
    "${apt[@]}" update >/dev/null 2>&1 || true
    "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

# want <package>:<what it is for>... installs what is missing, and says what has to do without.
want() {
    local entry missing=()
    for entry; do has_package "${entry%%:*}" || missing+=("$entry"); done
    [ ${#missing[@]} != 0 ] || return 0
    apt_install "${missing[@]%%:*}" || true
    for entry in "${missing[@]}"; do
        has_package "${entry%%:*}" ||
            say "cannot install ${entry%%:*}, so going on without ${entry#*:}"
    done
}

# need <package>... installs what is missing, or stops.
need() {
    local package missing=()
    for package; do has_package "$package" || missing+=("$package"); done
    [ ${#missing[@]} = 0 ] || apt_install "${missing[@]}" ||
        die "cannot go on without these Debian packages, or their like: ${missing[*]}"
}

# python_with <requirement>... sets $python to an interpreter that has them: python3 if it does, or
# else a virtual environment in the build folder, which also sees python3's packages.
python_with() {
    local venv=$BUILD_DIR/venv
    for python in "$venv/bin/python" "$(command -v python3)"; do
        "$python" scripts/has_requirements.py "$@" 2>/dev/null && return
    done
    want "python3-venv:a virtual environment"
    may_install && has_package python3-venv || return 1
    say "installing the Python packages $* in $venv"
    python=$venv/bin/python
    if [ ! -x "$python" ]; then
        python3 -m venv "$venv" || return 1
        # --system-site-packages would miss them where python3 is itself in an environment.
        python3 -c 'import site; print(*site.getsitepackages(), sep="\n")' \
            >"$("$python" -c 'import site; print(site.getsitepackages()[0])')/python3.pth"
    fi
    "$python" -m pip install --quiet --disable-pip-version-check --retries 1 "$@"
}

need_python_with() {
    python_with "$@" || die "cannot go on without these Python packages: $*"
}
