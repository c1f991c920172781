lanesort_test(api compile_test.cpp errors_test.cpp external_test.cpp offload_test.cpp ordinary_test.cpp views_test.cpp
  LIBRARIES test_support)

if(NOT MSVC AND NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  add_test(NAME compile_errors COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER}
    -DINCLUDE=${PROJECT_SOURCE_DIR}/include -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/refused.cpp.in
    -P ${CMAKE_CURRENT_SOURCE_DIR}/refused.cmake)
endif()
