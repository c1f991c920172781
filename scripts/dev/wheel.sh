# shellcheck shell=bash
# `./dev wheel`: manylinux wheels in dist/.

# build_wheel PYTHON TOOLCHAIN FOLDER. Every Python builds at the same path, so ccache compiles the library once.
build_wheel() {
  local interpreter=$1 toolchain=$2 folder=$3 tools
  tools=$toolchain/bin/$(uname -m)-conda-linux-gnu
  rm -rf "$folder/cmake"
  # libgcc_s stays shared. glibc ends a thread with that unwinder, and a second one cannot take part.
  CC=$tools-gcc CXX=$tools-g++ CFLAGS= CXXFLAGS= LDFLAGS=-static-libstdc++ \
    CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache \
    CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$jobs} \
    "$interpreter" -m pip wheel --quiet --no-deps --wheel-dir "$folder/plain" "$root" \
    -C build-dir="$folder/cmake" -C cmake.args="-C$sources" \
    -C cmake.define.LANESORT_RUNTIME_NOTICE="$toolchain/share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION"
}

# try_wheel PYTHON installs the wheel of dist/ that suits it, in a new environment outside the checkout, and tests that.
try_wheel() (
  local home
  home=$(mktemp -d)
  trap 'rm -rf "$home"' EXIT
  cd "$home"
  unset LD_LIBRARY_PATH PYTHONPATH CONDA_PREFIX
  "$1" -m venv --without-pip "$home"
  local install=("$1" -m pip --python "$home/bin/python" install --quiet --no-compile --only-binary :all:)
  "${install[@]}" --no-index --no-deps --find-links "$root/dist" lanesort # Never an index's package of that name.
  "${install[@]}" 'lanesort[webgpu]' pytest
  LANESORT_WHEELS=$root/dist LANESORT_CACHE_DIR= POCL_CACHE_DIR=$root/build/wheel/pocl-cache \
    bin/python -B -m pytest -q -rs -p no:cacheprovider "$root"/tests/python/test_{wheel,manylinux}.py
)

wheel() {
  local folder=$root/build/wheel toolchain=$root/build/conda-manylinux pythons=$root/build/conda-python version machine
  machine=$(uname -m)
  install_packages ccache binutils "${opencl[@]}" libvulkan1 mesa-vulkan-drivers
  fetch_sources
  conda_prefix "$toolchain" "gxx_linux-${machine#x86_}=13" "sysroot_linux-${machine#x86_}=2.17"
  # conda's compiler would give the module a run path into its own prefix.
  sed -i 's/%{!static:-rpath [^}]*}//' "$toolchain"/lib/gcc/*/*/specs
  for version in 3.11 3.12 3.13; do conda_prefix "$pythons$version" "python=$version" pip; done
  "${pythons}3.13/bin/python" -m venv "$folder/tools"
  "$folder/tools/bin/pip" install --quiet auditwheel abi3audit patchelf

  rm -rf "$folder/plain" "$root"/dist/lanesort-*.whl
  # nanobind has the stable ABI from 3.12, so that Python's wheel serves the later ones.
  for version in 3.11 3.12; do
    stage "Python $version's build" build_wheel "$pythons$version/bin/python" "$toolchain" "$folder"
  done
  PATH=$folder/tools/bin:$PATH auditwheel repair --plat "manylinux_2_17_$machine" --wheel-dir "$root/dist" "$folder"/plain/*.whl
  "$folder/tools/bin/abi3audit" --strict --summary "$root"/dist/lanesort-*-abi3-*.whl
  for version in 3.11 3.12 3.13; do stage "Python $version's tests" try_wheel "$pythons$version/bin/python"; done
  du -h "$root"/dist/lanesort-*.whl
}
