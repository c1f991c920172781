lanesort_test(backends conformance_test.cpp)
add_subdirectory(stand_in)

add_test(NAME stand_in COMMAND backends_test --gtest_brief=1 --gtest_filter=*cuda*:*hip*)
set_tests_properties(stand_in PROPERTIES ENVIRONMENT
  "LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/stand_in;LANESORT_CACHE_DIR=")
add_dependencies(backends_test stand_in)
