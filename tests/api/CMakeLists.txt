lanesort_test(api errors_test.cpp send_test.cpp views_test.cpp LIBRARIES test_support)
