#!/bin/sh
# Cross-builds dist/wideep-*-linux_aarch64.whl on Debian or Ubuntu, and installs it for an emulated Python:
#
#   QEMU_CPU=cortex-a72 build/aarch64/python -m wideep ...
#
# Needs g++-aarch64-linux-gnu and qemu-user, and no root. Arguments are further packages to install there.
set -eu
cd "$(dirname "$0")/.."
python=$PWD/.venv/bin/python
version=$($python -c 'import sysconfig; print(sysconfig.get_python_version())')
work=$PWD/build/aarch64
root=$work/root-$version

unpack_python() {
    mkdir -p "$work/apt/lists/partial" "$work/apt/archives/partial" "$root/proc"
    : > "$work/apt/status"
    for step in update "install --download-only python$version libpython$version-dev libstdc++6"; do
        # shellcheck disable=SC2086
        apt-get -qq --no-install-recommends -o APT::Architecture=arm64 -o APT::Architectures::=arm64 \
            -o APT::Sandbox::User="$(id -un)" -o Dir::Cache="$work/apt" \
            -o Dir::State::Lists="$work/apt/lists" -o Dir::State::status="$work/apt/status" $step
    done
    for package in "$work"/apt/archives/*.deb; do dpkg -x "$package" "$root"; done
    find "$root" -lname '/*' | while read -r link; do ln -sfnr "$root$(readlink "$link")" "$link"; done
    $python -m compileall -qq "$root/usr/lib/python$version"  # it is slow under emulation
    rm -r "$work/apt"
    touch "$root/unpacked"
}
test -e "$root/unpacked" || unpack_python

rm -rf "$work/wheel" "$work/packages"
CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ \
    LDSHARED="aarch64-linux-gnu-gcc -shared -s" LDCXXSHARED="aarch64-linux-gnu-g++ -shared -s" \
    CFLAGS="-O2 -DNDEBUG -fwrapv" CXXFLAGS=-DNDEBUG \
    CPPFLAGS="-I$root/usr/include/python$version -idirafter $root/usr/include" \
    _PYTHON_HOST_PLATFORM=linux-aarch64 \
    SETUPTOOLS_EXT_SUFFIX=".cpython-$(echo "$version" | tr -d .)-aarch64-linux-gnu.so" \
    $python -m build --quiet --no-isolation --outdir "$work/wheel"
mkdir -p dist
cp "$work"/wheel/*.whl dist

$python -m pip install --quiet --target "$work/packages" --only-binary :all: --platform linux_aarch64 \
    --platform manylinux_2_34_aarch64 --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    "$work"/wheel/*.whl pytest "$@"

# Libraries that read /proc/cpuinfo must not see the host's.
cat > "$work/python" <<SCRIPT
#!/bin/sh
case \${QEMU_CPU:=cortex-a72} in
    cortex-a53) part=0xd03 features= ;;
    cortex-a72) part=0xd08 features= ;;
    *) part=0xd0b features="atomics fphp asimdhp asimdrdm asimddp" ;;
esac
printf 'processor\t: 0\nFeatures\t: fp asimd cpuid %s\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: %s\nCPU revision\t: 0\n\n' \\
    "\$features" \$part > "$root/proc/cpuinfo"
PYTHONPATH="$work/packages:$PWD" PYTHONSAFEPATH=1 OPENBLAS_NUM_THREADS=1 \\
    exec qemu-aarch64 -L "$root" -cpu \$QEMU_CPU "$root/usr/bin/python$version" "\$@"
SCRIPT
chmod +x "$work/python"
ls dist/*aarch64.whl
