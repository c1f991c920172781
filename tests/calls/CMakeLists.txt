lanesort_test(calls
  sort_test.cpp
  LIBRARIES test_support
)
