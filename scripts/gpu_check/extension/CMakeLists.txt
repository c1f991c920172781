# The Python package alone, on the library that the build folder LANESORT_PROGRAMS holds. A bundle cannot bring it
# prebuilt, since it is made for one version of Python.
cmake_minimum_required(VERSION 3.22)
file(STRINGS ${LANESORT_PROGRAMS}/bench/versions.txt version REGEX ^lanesort=)
string(REPLACE lanesort= "" version ${version})
project(lanesort VERSION ${version} LANGUAGES CXX)
file(REAL_PATH ../../.. PROJECT_SOURCE_DIR)

set(LANESORT_SYSTEM_LIBRARIES ON)
set(LANESORT_VULKAN ON)
include(${PROJECT_SOURCE_DIR}/cmake/parts.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/dependencies.cmake)
lanesort_depend(minizip HEADER minizip/unzip.h LIBRARY minizip)

add_library(lanesort_command INTERFACE)
target_include_directories(lanesort_command INTERFACE ${PROJECT_SOURCE_DIR}/cli)
target_link_libraries(lanesort_command INTERFACE
  ${LANESORT_PROGRAMS}/cli/liblanesort_command.a ${LANESORT_PROGRAMS}/liblanesort.a
  lanesort_fmt lanesort_glslang lanesort_highway lanesort_minizip ${CMAKE_DL_LIBS})

set(LANESORT_BUILD_COMMAND ON)
add_subdirectory(${PROJECT_SOURCE_DIR}/python python)
