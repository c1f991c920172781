# The harness that `lanesort bench`, `lanesort tune`, `./dev bench` and the tests share, and its calls to the system.
add_library(lanesort_measure OBJECT)
lanesort_sources(lanesort_measure . ../system)
target_link_libraries(lanesort_measure PRIVATE lanesort_internal $<$<PLATFORM_ID:Windows>:ntdll>)
target_compile_options(lanesort_measure PRIVATE $<$<CONFIG:Sanitize,Quick>:-O1>)
