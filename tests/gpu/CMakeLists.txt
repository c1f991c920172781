lanesort_test(gpu counts_test.cpp hostile_test.cpp LIBRARIES test_support)
