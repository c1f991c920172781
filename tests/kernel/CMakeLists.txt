lanesort_test(kernel lower_test.cpp trace_test.cpp)
