lanesort_part(tuning . tuner)

# nlohmann-json is only a header, so users of the library do not need it.
target_link_libraries(lanesort_tuning PRIVATE lanesort_json)
target_compile_definitions(lanesort_tuning PRIVATE LANESORT_VERSION="${PROJECT_VERSION}")
