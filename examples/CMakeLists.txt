add_executable(lanesort_demo demo.cpp)
target_link_libraries(lanesort_demo PRIVATE lanesort::lanesort)
set_target_properties(lanesort_demo PROPERTIES OUTPUT_NAME demo)
