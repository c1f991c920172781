find_package(nlohmann_json REQUIRED)

add_executable(figure_tracer tracer.cpp)
target_link_libraries(figure_tracer PRIVATE lanesort lanesort_internal nlohmann_json::nlohmann_json)
if(NOT MSVC)
  target_compile_options(figure_tracer PRIVATE -O0)  # It runs for less time than optimising it would take.
endif()
