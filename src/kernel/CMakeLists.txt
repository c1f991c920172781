lanesort_part(kernel .)

# xxHash is compiled in from its header, so that users of the library need not link it.
target_link_libraries(lanesort_kernel PRIVATE lanesort_xxhash)
target_compile_definitions(lanesort_kernel PRIVATE XXH_INLINE_ALL LANESORT_VERSION="${PROJECT_VERSION}")
