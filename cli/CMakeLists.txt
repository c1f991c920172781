add_library(lanesort_command STATIC)
lanesort_sources(lanesort_command . bench tune)
file(GLOB sources *.cpp tune/*.cpp)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP command)
# CLI11 runs once, and takes far longer to optimise than that saves. A file with its own options is a unit of its own.
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Og>)
add_subdirectory(measure)
target_link_libraries(lanesort_command PRIVATE lanesort_measure)
# In the unit that has the JSON library already, which is slow to compile.
set_source_files_properties(list_devices.cpp write_plan.cpp PROPERTIES UNITY_GROUP bench)
target_include_directories(lanesort_command INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(lanesort_command PUBLIC lanesort_archive
  PRIVATE lanesort_internal lanesort_cli11 lanesort_json lanesort_minizip)
target_compile_definitions(lanesort_command PRIVATE LANESORT_VERSION="${PROJECT_VERSION}")

add_executable(lanesort_main program/main.cpp)
if(MINGW)
  enable_language(RC)
  target_sources(lanesort_main PRIVATE program/lanesort.rc)
endif()
target_link_libraries(lanesort_main PRIVATE lanesort_command)
set_target_properties(lanesort_main PROPERTIES OUTPUT_NAME lanesort RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
