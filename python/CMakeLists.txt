# The Python package. In a build folder it is importable from `python`; a wheel takes the install component `python`.

if(NOT LANESORT_BUILD_COMMAND)
  message(FATAL_ERROR "The Python package holds the command, so it needs LANESORT_BUILD_COMMAND")
endif()

# scikit-build-core names the stable ABI's component only where that ABI can be used: see pyproject.toml.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT} NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(lanesort_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS)
lanesort_sources(lanesort_python binding)
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})  # nanobind supports being compiled as one unit, which is quicker.
    set_target_properties(${library} PROPERTIES UNITY_BUILD ${LANESORT_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
  endif()
endforeach()
target_link_libraries(lanesort_python PRIVATE lanesort_command lanesort_internal Python::NumPy)
target_compile_definitions(lanesort_python PRIVATE LANESORT_VERSION="${PROJECT_VERSION}")
lanesort_quick_clears(lanesort_python)
if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
  target_link_options(lanesort_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/lanesort)
set_target_properties(lanesort_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH_USE_LINK_PATH ON)  # For a system's library that is off the loader's path.

file(GLOB sources CONFIGURE_DEPENDS lanesort/*.py lanesort/*.pyi lanesort/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(source ${sources})
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

install(TARGETS lanesort_python DESTINATION lanesort COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${sources} DESTINATION lanesort COMPONENT python EXCLUDE_FROM_ALL)
include(notices.cmake)
