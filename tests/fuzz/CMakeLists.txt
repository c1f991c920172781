# `./dev fuzz` runs the fuzzers at length. The ordinary tests have a short seeded run of each.
option(LANESORT_LIBFUZZER "Build a libFuzzer program for each parser, which needs the fuzz preset's flags" OFF)
if(NOT LANESORT_BUILD_COMMAND)
  return()
endif()

if(LANESORT_LIBFUZZER)
  add_library(fuzzer_main OBJECT parsers/libfuzzer.cpp parsers/parser.cpp)
  target_include_directories(fuzzer_main PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/cli)
  target_link_libraries(fuzzer_main PUBLIC lanesort_xxhash)
  target_compile_definitions(fuzzer_main INTERFACE XXH_INLINE_ALL LANESORT_VERSION="${PROJECT_VERSION}")
  # fmt escapes the input for messages, so it is checked too. Nor can clang link to all of a libfmt that GCC built.
  target_compile_definitions(fuzzer_main PUBLIC FMT_HEADER_ONLY)
  target_link_libraries(fuzzer_main PUBLIC lanesort_internal lanesort_json)
  target_link_options(fuzzer_main INTERFACE -fsanitize=fuzzer)

  # libfuzzer_program(NAME SOURCES...) makes fuzz_NAME from parsers/NAME.cpp and the project's SOURCES alone.
  function(libfuzzer_program name)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
    add_executable(fuzz_${name} parsers/${name}.cpp ${ARGN})
    target_link_libraries(fuzz_${name} PRIVATE fuzzer_main)
  endfunction()

  set(files cli/files.cpp cli/system/draft.cpp cli/system/posix.cpp src/core/paths.cpp)
  libfuzzer_program(cache src/kernel/disk_cache.cpp src/core/log.cpp src/core/paths.cpp src/core/user_folder.cpp)
  libfuzzer_program(device_name src/api/open/device_name.cpp)
  libfuzzer_program(npy cli/npy.cpp cli/npy_header.cpp cli/npz.cpp ${files} src/external/stored_array.cpp
    src/external/temporary_file.cpp src/cpu/runtime/cancellation.cpp src/core/layout.cpp src/core/overlap.cpp
    src/core/view.cpp tests/fuzz/parsers/host_arrays.cpp)
  target_link_libraries(fuzz_npy PRIVATE lanesort_minizip)
  libfuzzer_program(results cli/bench/results.cpp cli/measure/statistics.cpp ${files} tests/fuzz/parsers/only_cpu.cpp)
  libfuzzer_program(tuning src/tuning/tuning_file.cpp src/tuning/tuning.cpp src/tuning/shipped.cpp
    src/tuning/choose_sort.cpp src/tuning/choose_scan.cpp src/tuning/choose_grid.cpp src/tuning/choose_select.cpp
    src/backends/sim/profiles.cpp src/core/layout.cpp src/core/view.cpp)
endif()

if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")  # Left out there to save time: the parsers meet the sanitizers in `./dev fuzz`.
  return()
endif()
lanesort_test(fuzz
  calls/around_sort.cpp
  calls/callables.cpp
  calls/differential_test.cpp
  calls/inputs.cpp
  calls/settings.cpp
  calls/targets.cpp
  parsers/cache.cpp
  parsers/device_name.cpp
  parsers/mutations_test.cpp
  parsers/npy.cpp
  parsers/parser.cpp
  parsers/results.cpp
  parsers/tuning.cpp
  LIBRARIES test_support lanesort_command lanesort_highway
)
if(EXISTS /dev/shm)  # Each input goes through a file, and most of the time would go on waiting for the disk.
  set_tests_properties(fuzz PROPERTIES ENVIRONMENT TMPDIR=/dev/shm)
endif()
