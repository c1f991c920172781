lanesort_test(gpu counts_test.cpp hostile_test.cpp LIBRARIES test_support)
set_tests_properties(gpu PROPERTIES ENVIRONMENT "GTEST_FILTER=-${too_slow}")
