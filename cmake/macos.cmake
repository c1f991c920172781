# A toolchain file for macOS on Apple silicon, with Zig's clang, which carries that system's headers and stubs. Nothing
# can run what it makes. `./dev cross` uses it, and puts `zig` on the path.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER zig cc -target aarch64-macos -g0 -fno-sanitize=undefined)
set(CMAKE_CXX_COMPILER zig c++ -target aarch64-macos -g0 -fno-sanitize=undefined)
find_program(CMAKE_AR llvm-ar REQUIRED)
find_program(CMAKE_RANLIB llvm-ranlib REQUIRED)
find_program(CMAKE_INSTALL_NAME_TOOL false)  # CMake wants one named, and uses it only to install.
