lanesort_part(choose choose.cpp grid.cpp scan.cpp tuning_file.cpp)

# nlohmann-json is only a header, so users of the library do not need it.
find_package(nlohmann_json REQUIRED)
target_link_libraries(lanesort_choose PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(tuning_file.cpp PROPERTIES COMPILE_DEFINITIONS LANESORT_VERSION="${PROJECT_VERSION}")
