# shellcheck shell=bash
# `./dev cross`: builds for other systems.

# Unpacks Debian's arm64 libraries into FOLDER, since installing them could change the host's own.
fetch_arm_libraries() {
  local folder=$1 package
  if [[ -d $folder ]]; then return; fi
  mkdir -p "$folder.part/lists/partial"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::Lists="$folder.part/lists"
    -o Dir::State::status=/dev/null -o Dir::Cache="$folder.part")
  "${apt[@]}" update
  (cd "$folder.part" && "${apt[@]}" download libhwy-dev libhwy1 libfmt-dev libfmt9 libgtest-dev libgmock-dev \
    libminizip-dev libminizip1)
  for package in "$folder.part"/*.deb; do dpkg-deb --extract "$package" "$folder.part"; done
  mv "$folder.part" "$folder"
}

other_systems() {
  local zig=$root/build/zig/ziglang/zig
  [[ -x $zig ]] || "$python" -m pip install --quiet --target "$root/build/zig" ziglang==0.14.1
  configure other-systems
  stage "macOS and Windows" "$python" "$root/scripts/other_systems.py" --zig "$zig" --jobs "${CMAKE_BUILD_PARALLEL_LEVEL:-$jobs}"
}

cross() {
  install_packages g++-aarch64-linux-gnu qemu-user
  install_python
  other_systems
  fetch_arm_libraries "$root/build/arm64"
  configure cross -DCMAKE_PREFIX_PATH="$root/build/arm64/usr" -DPython_EXECUTABLE="$python"
  stage "cross build" build cross cpu_test calls_test
  find_data
  cd "$root"
  stage "cross tests" ctest --preset cross --parallel "$jobs" "$@"
}
