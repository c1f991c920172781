add_executable(figure_tracer tracer.cpp)
target_link_libraries(figure_tracer PRIVATE lanesort_archive lanesort_internal lanesort_json)
if(NOT MSVC)
  target_compile_options(figure_tracer PRIVATE -O0)  # It runs for less time than optimising it would take.
endif()
