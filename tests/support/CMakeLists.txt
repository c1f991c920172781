# Optimised, unlike the tests, since the reference sorts run here.
add_library(test_support STATIC devices.cpp keys.cpp mirror.cpp order_case.cpp run_call.cpp scan_case.cpp
  select_case.cpp sort_case.cpp)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_support PUBLIC lanesort lanesort_internal GTest::gtest)
set_target_properties(test_support PROPERTIES UNITY_BUILD ON)
if(NOT MSVC)
  target_compile_options(test_support PRIVATE -O1)
endif()
