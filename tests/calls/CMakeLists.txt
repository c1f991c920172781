file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
lanesort_test(calls ${sources} LIBRARIES test_support lanesort_highway)

# The drivers spend most of their time compiling, so each gets a process of its own, and starts early.
foreach(driver opencl vulkan)
  add_test(NAME calls_${driver} COMMAND calls_test --gtest_brief=1 --gtest_filter=*/${driver}_*)
  set_tests_properties(calls_${driver} PROPERTIES COST 100)
endforeach()
set_tests_properties(calls PROPERTIES ENVIRONMENT "GTEST_FILTER=-*/opencl_*:*/vulkan_*:${too_slow}")
validate_vulkan(calls_vulkan 8)
