lanesort_test(backends conformance_test.cpp)
