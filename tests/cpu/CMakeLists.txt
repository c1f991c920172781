lanesort_test(cpu cancellation_test.cpp harness.cpp pages.cpp quota_test.cpp racing_writer.cpp racing_writer_test.cpp
  run_merge_test.cpp short_rows_test.cpp small_callable_test.cpp sort_test.cpp threads_test.cpp window_search_test.cpp
  LIBRARIES test_support lanesort_highway)
# These make and check millions of keys.
set_source_files_properties(cancellation_test.cpp harness.cpp racing_writer_test.cpp PROPERTIES COMPILE_OPTIONS -O1)
