# Exported plans, run by programs that do not use the library's back ends.
if(NOT LANESORT_BUILD_COMMAND OR CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  return()
endif()
find_package(Python REQUIRED COMPONENTS Interpreter)
set(pytest Python::Interpreter -B -m pytest -q -rs -p no:cacheprovider)

# It leaves a picture of the page in this build folder, as page.png.
add_test(NAME exported_to_webgpu COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_chromium.py)
set_tests_properties(exported_to_webgpu PROPERTIES ENVIRONMENT LANESORT_COMMAND=$<TARGET_FILE:lanesort_main>
  SKIP_REGULAR_EXPRESSION "is not installed" COST 60)

if(LANESORT_VULKAN AND VULKAN_LOADER)
  add_executable(run_glsl run_glsl.cpp)
  target_link_libraries(run_glsl PRIVATE lanesort_vulkan_headers)
  target_include_directories(run_glsl PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  target_compile_options(run_glsl PRIVATE -O0)
  target_link_libraries(run_glsl PRIVATE lanesort_archive lanesort_internal lanesort_json ${VULKAN_LOADER})
  add_test(NAME exported_to_vulkan COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_glsl.py)
  set_tests_properties(exported_to_vulkan PROPERTIES
    ENVIRONMENT "LANESORT_COMMAND=$<TARGET_FILE:lanesort_main>;LANESORT_RUN_GLSL=$<TARGET_FILE:run_glsl>")
endif()
