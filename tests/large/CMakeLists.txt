if(NOT LANESORT_BUILD_COMMAND)
  return()
endif()

# The same tests run at small sizes on simulators whose limits are lowered to match. `./dev test --large` runs the rest.
lanesort_test(large large_test.cpp LIBRARIES test_support lanesort_command)
target_compile_options(large_test PRIVATE $<$<CONFIG:Release>:-O2>)
set_tests_properties(large PROPERTIES ENVIRONMENT "GTEST_FILTER=-Real/*")
