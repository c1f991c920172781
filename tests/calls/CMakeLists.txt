lanesort_test(calls
  callable_test.cpp
  faults_test.cpp
  kernel_test.cpp
  operator_test.cpp
  plan_test.cpp
  scan_test.cpp
  search_test.cpp
  sort_test.cpp
  top_k_test.cpp
  LIBRARIES test_support
)
