lanesort_test(sim checks_test.cpp device_test.cpp)
