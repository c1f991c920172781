# The library, which the parts fill. Users link `lanesort`. The command, Python and the tests reach its inside, so they
# link `lanesort_archive`, which is the same unless `lanesort` is shared.

function(lanesort_shared_library target)
  set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  # Hidden visibility covers neither the standard library's templates nor the system's static libraries.
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN)
  endif()
endfunction()

add_library(lanesort)
add_library(lanesort::lanesort ALIAS lanesort)
set(lanesort_libraries lanesort)

if(BUILD_SHARED_LIBS)
  lanesort_shared_library(lanesort)
  add_library(lanesort_archive STATIC EXCLUDE_FROM_ALL)
  list(APPEND lanesort_libraries lanesort_archive)
else()
  add_library(lanesort_archive ALIAS lanesort)
endif()

foreach(library ${lanesort_libraries})
  target_compile_features(${library} PUBLIC cxx_std_20)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE lanesort_fmt Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

# A user's shared library exports nothing of these.
if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF AND NOT BUILD_SHARED_LIBS)
  set(archives lanesort lanesort_mpi lanesort_fmt lanesort_highway lanesort_glslang glslang glslang-default-resource-limits
    GenericCodeGen MachineIndependent OGLCompiler OSDependent SPIRV SPIRV-Tools SPIRV-Tools-opt)
  list(TRANSFORM archives REPLACE ".+" "lib\\0.a")
  list(JOIN archives : archives)
  target_link_options(lanesort INTERFACE LINKER:--exclude-libs=${archives})
endif()
