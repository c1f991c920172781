# The settings that all of the project's own code is compiled with, and the helper that declares a part of the library.

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

if(WIN32 AND PROJECT_IS_TOP_LEVEL)  # A program finds a DLL only beside itself.
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

# -O3 compiles for longer, and the CPU's loops, which could gain, are vectorised anyway.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_library(lanesort_internal INTERFACE)
target_compile_features(lanesort_internal INTERFACE cxx_std_20)
target_include_directories(lanesort_internal INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(lanesort_internal INTERFACE lanesort_fmt Threads::Threads)
if(NOT MSVC)
  # No contraction: float results must be the same on every device. Options structs are meant to be partly initialised.
  target_compile_options(lanesort_internal INTERFACE -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)  # Conditions are joined without branches on purpose, and kernels shift traced values.
  target_compile_options(lanesort_internal INTERFACE -Wno-bitwise-instead-of-logical -Wno-overloaded-shift-op-parentheses)
endif()
if(WIN32)
  target_compile_definitions(lanesort_internal INTERFACE NOGDI NOMINMAX WIN32_LEAN_AND_MEAN)
endif()
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC spills AVX registers as if Windows aligned the stack to 32 bytes (its bug 54412). This needs binutils 2.38.
  target_compile_options(lanesort_internal INTERFACE -Wa,-muse-unaligned-vector-move -Wa,-mbig-obj)
endif()

# lanesort_sources(TARGET FOLDER...) adds the .cpp files in each FOLDER to TARGET, as one translation unit a folder.
# Most of a small file's compile time goes on the standard headers and templates, which a unit compiles once.
option(LANESORT_UNITY_BUILD "Compile each folder as one translation unit" ON)
function(lanesort_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${LANESORT_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  foreach(folder ${ARGN})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
    target_sources(${target} PRIVATE ${sources})
  endforeach()
endfunction()

# lanesort_part(NAME [HOT] FOLDER...) compiles the FOLDERs as one unit, the object library lanesort_NAME, and puts
# it in the library.
# In the Quick and Sanitize builds, only a HOT part is optimised. It works on raw memory, so the sanitize preset also
# gives it LANESORT_HOT_FLAGS: the checks of every pointer, which would make the rest take half as long again to compile.
function(lanesort_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "HOT" "" "")
  add_library(lanesort_${name} OBJECT)
  lanesort_sources(lanesort_${name} ${part_UNPARSED_ARGUMENTS})
  set_target_properties(lanesort_${name} PROPERTIES UNITY_BUILD_MODE BATCH UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(lanesort_${name} PRIVATE lanesort_internal)
  if(part_HOT)
    target_compile_options(lanesort_${name} PRIVATE $<$<CONFIG:Sanitize,Quick>:-O1> ${LANESORT_HOT_FLAGS})
  endif()
  if(BUILD_SHARED_LIBS)
    target_compile_definitions(lanesort_${name} PRIVATE LANESORT_EXPORTS)
  endif()
  foreach(library ${lanesort_libraries})
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:lanesort_${name}>)
  endforeach()
endfunction()

# lanesort_part_links(NAME DEPENDENCY) is for a dependency that is more than headers, which the library must link too.
function(lanesort_part_links name dependency)
  foreach(target lanesort_${name} ${lanesort_libraries})
    target_link_libraries(${target} PRIVATE ${dependency})
  endforeach()
endfunction()

# For code on the path of a short call. GCC clears each operand and options struct with `rep stos`, which starts slowly.
function(lanesort_quick_clears target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-mstringop-strategy=libcall>)
  endif()
endfunction()
