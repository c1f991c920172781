set(sources file_test.cpp)
set(libraries test_support)
if(LANESORT_BUILD_COMMAND)
  list(APPEND sources search_test.cpp)
  list(APPEND libraries lanesort_command)
endif()

lanesort_test(tuning ${sources} LIBRARIES ${libraries})
target_compile_definitions(tuning_test PRIVATE VERSION1_SAMPLE="${CMAKE_CURRENT_SOURCE_DIR}/version1.json"
                                               PASTED_ROWS="${CMAKE_CURRENT_SOURCE_DIR}/pasted_rows.inc")
