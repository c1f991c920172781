# The release of each library that is fetched where the system lacks it, and how it is compiled. Their own CMake is not
# run: it would probe, set options and install files in the name of whoever adds lanesort to a project.

include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)  # Unpacked files get the time of unpacking.
endif()

# lanesort_fetch(NAME URL SHA256 LICENCE) sets `folder` to the unpacked release, or to
# FETCHCONTENT_SOURCE_DIR_LANESORT_<NAME> if that is set. LICENCE is its notice, which is installed with our binaries.
function(lanesort_fetch name url sha256 licence)
  message(STATUS "lanesort: ${name} is built from source")
  FetchContent_Declare(lanesort_${name} URL ${url} URL_HASH SHA256=${sha256} SOURCE_SUBDIR not-added)
  FetchContent_MakeAvailable(lanesort_${name})
  set(folder ${lanesort_${name}_SOURCE_DIR})
  if(NOT EXISTS ${folder}/${licence})
    message(FATAL_ERROR "${folder} is not the source of ${name}: it has no ${licence}")
  endif()
  set_property(GLOBAL APPEND PROPERTY LANESORT_FETCHED ${name})
  set_property(GLOBAL PROPERTY LANESORT_LICENCE_${name} ${folder}/${licence})
  set(folder ${folder} PARENT_SCOPE)
endfunction()

# lanesort_fetched_library(NAME INCLUDE_FOLDER [SOURCE...]) makes the target lanesort_NAME.
function(lanesort_fetched_library name include_folder)
  if(NOT ARGN)
    add_library(lanesort_${name} INTERFACE)
    target_include_directories(lanesort_${name} SYSTEM INTERFACE $<BUILD_INTERFACE:${include_folder}>)
    return()
  endif()
  add_library(lanesort_${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(lanesort_${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${include_folder}>)
  target_compile_options(lanesort_${name} PRIVATE -w)
  # Not C++20, in which new compilers refuse fmt's own format strings.
  set_target_properties(lanesort_${name} PROPERTIES CXX_STANDARD 17 C_VISIBILITY_PRESET hidden)
endfunction()

function(lanesort_build_fmt)
  lanesort_fetch(fmt https://github.com/fmtlib/fmt/archive/10.1.1.tar.gz
    78b8c0a72b1c35e4443a7e308df52498252d1cefc2b08c9a97bc9ee6cfe61f8b LICENSE.rst)
  lanesort_fetched_library(fmt ${folder}/include ${folder}/src/format.cc)
endfunction()

function(lanesort_build_highway)
  lanesort_fetch(highway https://github.com/google/highway/archive/refs/tags/1.2.0.tar.gz
    7e0be78b8318e8bdbf6fa545d2ecb4c90f947df03f7aadc42c1967f019e63343 LICENSE)
  lanesort_fetched_library(highway ${folder} ${folder}/hwy/abort.cc ${folder}/hwy/per_target.cc ${folder}/hwy/targets.cc)
  # Highway's namespace has no version, and a program may hold another release, whose dispatch tables differ.
  target_compile_definitions(lanesort_highway PUBLIC HWY_STATIC_DEFINE hwy=lanesort_hwy)
endfunction()

function(lanesort_build_xxhash)
  lanesort_fetch(xxhash https://github.com/Cyan4973/xxHash/archive/v0.8.3.tar.gz
    aae608dfe8213dfd05d909a57718ef82f30722c392344583d3f39050c7f29a80 LICENSE)
  lanesort_fetched_library(xxhash ${folder})
endfunction()

function(lanesort_build_json)
  lanesort_fetch(json https://github.com/nlohmann/json/archive/v3.11.3.tar.gz
    0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406 LICENSE.MIT)
  lanesort_fetched_library(json ${folder}/include)
endfunction()

function(lanesort_build_cli11)
  lanesort_fetch(cli11 https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.4.1.tar.gz
    73b7ec52261ce8fe980a29df6b4ceb66243bb0b779451dbd3d014cfec9fdbb58 LICENSE)
  lanesort_fetched_library(cli11 ${folder}/include)
endfunction()

# minizip is part of zlib's source. Archives are only read.
function(lanesort_build_minizip)
  lanesort_fetch(minizip https://github.com/madler/zlib/releases/download/v1.3.1/zlib-1.3.1.tar.gz
    9a93b2b7dfdac77ceba5a558a580e74667dd6fede4585b91eefb60f03b72df23 LICENSE)
  set(sources adler32.c crc32.c inffast.c inflate.c inftrees.c zutil.c contrib/minizip/ioapi.c contrib/minizip/unzip.c)
  list(TRANSFORM sources PREPEND ${folder}/)
  lanesort_fetched_library(minizip ${folder}/contrib ${sources})
  target_include_directories(lanesort_minizip SYSTEM PUBLIC $<BUILD_INTERFACE:${folder}>)
endfunction()

function(lanesort_build_vulkan_headers)
  lanesort_fetch(vulkan_headers https://github.com/KhronosGroup/Vulkan-Headers/archive/refs/tags/v1.4.309.tar.gz
    437925ada160d86ed763d29dcb9318c1bb0d024d7deaf77bc7c170b8eb6b6f10 LICENSES/Apache-2.0.txt)
  lanesort_fetched_library(vulkan_headers ${folder}/include)
endfunction()

# GLSL to SPIR-V alone: no HLSL, and no optimiser.
function(lanesort_build_glslang)
  lanesort_fetch(glslang https://github.com/KhronosGroup/glslang/archive/15.1.0.tar.gz
    4bdcd8cdb330313f0d4deed7be527b0ac1c115ff272e492853a6e98add61b4bc LICENSE.txt)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/glslang-include)
  set(major 15)
  set(minor 1)
  set(patch 0)
  set(flavor "")
  configure_file(${folder}/build_info.h.tmpl ${generated}/glslang/build_info.h @ONLY)

  file(GLOB sources ${folder}/glslang/GenericCodeGen/*.cpp ${folder}/glslang/MachineIndependent/*.cpp
    ${folder}/glslang/MachineIndependent/preprocessor/*.cpp ${folder}/glslang/ResourceLimits/ResourceLimits.cpp)
  foreach(name GlslangToSpv InReadableOrder Logger SpvBuilder SpvPostProcess)
    list(APPEND sources ${folder}/SPIRV/${name}.cpp)
  endforeach()
  lanesort_fetched_library(glslang ${folder} ${sources})
  target_include_directories(lanesort_glslang SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
  target_compile_definitions(lanesort_glslang PRIVATE ENABLE_SPIRV ENABLE_OPT=0)
  # It is large, and takes little of the time that a kernel takes to compile.
  target_compile_options(lanesort_glslang PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

function(lanesort_build_gtest)
  lanesort_fetch(gtest https://github.com/google/googletest/archive/refs/tags/v1.16.0.tar.gz
    78c676fc63881529bf97bf9d45948d905a66833fbfa5318ea2cd7478cb98f399 LICENSE)
  lanesort_fetched_library(gtest ${folder}/googletest/include ${folder}/googletest/src/gtest-all.cc
    ${folder}/googlemock/src/gmock-all.cc ${folder}/googletest/src/gtest_main.cc)
  target_include_directories(lanesort_gtest SYSTEM PUBLIC ${folder}/googlemock/include
    PRIVATE ${folder}/googletest ${folder}/googlemock)
  target_compile_options(lanesort_gtest PRIVATE -O0)
endfunction()
