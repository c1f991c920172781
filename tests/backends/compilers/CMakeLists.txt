if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  return()
endif()

lanesort_test(compilers compilers_test.cpp vendor_compiler.cpp)
set_tests_properties(compilers PROPERTIES COST 50 ENVIRONMENT GTEST_FILTER=-*/radv_*:*/sm_86:*/iris_xe)
if(NOT LANESORT_VULKAN)
  return()
endif()

target_sources(compilers_test PRIVATE radv.cpp)
target_link_libraries(compilers_test PRIVATE lanesort_vulkan_headers)
target_compile_definitions(compilers_test PRIVATE LANESORT_HAS_VULKAN=1)
# RADV pretends one GPU in a process.
foreach(gpu "32;navi21" "64;vega10")
  list(GET gpu 0 lanes)
  list(GET gpu 1 family)
  add_test(NAME radv_wave${lanes} COMMAND compilers_test --gtest_brief=1 --gtest_filter=*/radv_wave${lanes})
  set_tests_properties(radv_wave${lanes} PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED
    ENVIRONMENT "RADV_FORCE_FAMILY=${family};MESA_SHADER_CACHE_DISABLE=true;LANESORT_TEST_ALL_KERNELS=1")
endforeach()
