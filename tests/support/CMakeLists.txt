if(NOT TARGET lanesort_measure)  # The command is not being built.
  add_subdirectory(${PROJECT_SOURCE_DIR}/cli/measure measure)
endif()

# Optimised, unlike the tests, since it fills and compares every array.
add_library(test_support STATIC devices.cpp keys.cpp mirror.cpp order_case.cpp run_call.cpp runs_case.cpp
  scan_case.cpp select_case.cpp sort_case.cpp take_case.cpp)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/cli)
target_link_libraries(test_support PUBLIC lanesort_archive lanesort_internal lanesort_gtest PRIVATE lanesort_measure)
set_target_properties(test_support PROPERTIES UNITY_BUILD ON)
if(NOT MSVC)
  target_compile_options(test_support PRIVATE -O1)
endif()
