lanesort_test(calls
  faults_test.cpp
  scan_test.cpp
  search_test.cpp
  sort_test.cpp
  top_k_test.cpp
  LIBRARIES test_support
)
