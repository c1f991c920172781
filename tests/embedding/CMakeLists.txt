# lanesort inside other programs. The release preset has the static library, and the sanitize preset the shared one.

# As users make them: with the public interface alone, and with the compiler's default visibility.
add_library(embedded_plugin SHARED plugin.cpp)
set_target_properties(embedded_plugin PROPERTIES CXX_VISIBILITY_PRESET default VISIBILITY_INLINES_HIDDEN OFF)
add_executable(embedding_test host_test.cpp)
target_link_libraries(embedding_test PRIVATE embedded_plugin lanesort_gtest)
target_compile_definitions(embedding_test PRIVATE IS_SHARED=$<BOOL:${BUILD_SHARED_LIBS}>)
foreach(target embedded_plugin embedding_test)
  target_link_libraries(${target} PRIVATE lanesort::lanesort)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
add_test(NAME embedding COMMAND embedding_test --gtest_brief=1)

add_library(unusual_headers OBJECT unusual_headers.cpp)
target_link_libraries(unusual_headers PRIVATE lanesort::lanesort)
target_compile_options(unusual_headers PRIVATE -O0 -pedantic-errors -fno-exceptions $<$<NOT:$<BOOL:${MINGW}>>:-U__SIZEOF_INT128__>)

if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR CMAKE_CROSSCOMPILING)
  return()
endif()

add_test(NAME exports COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DPLUGIN=$<TARGET_FILE:embedded_plugin>
  -DLIBRARY=$<$<BOOL:${BUILD_SHARED_LIBS}>:$<TARGET_FILE:lanesort>> -P ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)

if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT BUILD_SHARED_LIBS)
  add_executable(sort_a_vector sort_a_vector.cpp)
  target_link_libraries(sort_a_vector PRIVATE lanesort::lanesort)
  target_link_options(sort_a_vector PRIVATE -s)
  add_test(NAME cpu_only_size COMMAND sh -c [["$0" && test "$(wc -c <"$0")" -lt 5000000]] $<TARGET_FILE:sort_a_vector>)

  add_test(NAME subproject COMMAND ${CMAKE_COMMAND} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/parent
    -DGENERATOR=${CMAKE_GENERATOR} -DCOMPILER=${CMAKE_CXX_COMPILER} -P ${CMAKE_CURRENT_SOURCE_DIR}/subproject.cmake)
endif()
