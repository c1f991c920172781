# shellcheck shell=bash
# `./dev cross`: builds for other systems. Every library is built from its source.

cross_arm() {
  install_packages g++-aarch64-linux-gnu qemu-user
  configure arm -C "$sources" -DPython_EXECUTABLE="$python"
  stage "arm build" build arm cpu_test calls_test
  stage "arm tests" ctest --preset arm --parallel "$jobs" "$@"
}

cross_macos() {
  install_packages llvm
  [[ -d $root/build/zig ]] || "$python" -m pip install --quiet --target "$root/build/zig" ziglang==0.14.1
  export PATH=$root/build/zig/ziglang:$PATH ZIG_GLOBAL_CACHE_DIR=$root/build/zig/cache ZIG_LOCAL_CACHE_DIR=$root/build/zig/cache
  configure macos -C "$sources" -DCMAKE_CXX_COMPILER_LAUNCHER=
  stage "macos build" build macos
}

cross_windows() {
  install_packages g++-mingw-w64-x86-64-posix wine wine64
  configure windows -C "$sources" -DPython_EXECUTABLE="$python"
  stage "windows build" build windows
  # The folders of MinGW's DLLs.
  WINEPATH="$(dirname "$(x86_64-w64-mingw32-g++-posix -print-libgcc-file-name)");/usr/x86_64-w64-mingw32/lib"
  export WINEPATH WINEPREFIX=$root/build/windows/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  export POCL_CACHE_DIR=$root/build/windows/pocl-cache
  # Otherwise Wine starts its services with each program, and they keep that program's pipes open.
  mkdir -p "$WINEPREFIX"
  wineserver --persistent
  trap 'wineserver --kill' EXIT
  wineboot >/dev/null 2>&1
  stage "windows tests" ctest --preset windows --parallel "$jobs" "$@"
}

cross() {
  local systems=() system
  while [[ ${1:-} =~ ^(arm|macos|windows)$ ]]; do
    systems+=("$1")
    shift
  done
  ((${#systems[@]})) || systems=(windows macos arm)
  install_python
  fetch_sources
  find_data
  cd "$root"
  for system in "${systems[@]}"; do ("cross_$system" "$@"); done
}
