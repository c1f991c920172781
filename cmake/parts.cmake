# The settings that all of the project's own code is compiled with, and the helper that declares a part of the library.

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

add_library(lanesort_internal INTERFACE)
target_compile_features(lanesort_internal INTERFACE cxx_std_20)
target_include_directories(lanesort_internal INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(lanesort_internal INTERFACE fmt::fmt Threads::Threads)
if(NOT MSVC)
  # No contraction: float results must be the same on every device. Options structs are meant to be partly initialised.
  target_compile_options(lanesort_internal INTERFACE -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
endif()

# lanesort_part(NAME SOURCES...) compiles SOURCES as the object library lanesort_NAME and puts it in the library.
# A part that is not HOT only plans work, so it is optimised lightly, which halves its compile time.
function(lanesort_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "HOT" "" "")
  add_library(lanesort_${name} OBJECT ${part_UNPARSED_ARGUMENTS})
  target_link_libraries(lanesort_${name} PRIVATE lanesort_internal)
  if(NOT MSVC)
    target_compile_options(lanesort_${name} PRIVATE $<$<CONFIG:Release>:$<IF:$<BOOL:${part_HOT}>,-O2,-O1>>)
    target_compile_options(lanesort_${name} PRIVATE $<$<CONFIG:Sanitize>:$<IF:$<BOOL:${part_HOT}>,-O1,-O0>>)
  endif()
  target_sources(lanesort PRIVATE $<TARGET_OBJECTS:lanesort_${name}>)
endfunction()
