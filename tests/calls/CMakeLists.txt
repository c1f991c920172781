lanesort_test(calls
  faults_test.cpp
  sort_test.cpp
  LIBRARIES test_support
)
