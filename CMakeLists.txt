cmake_minimum_required(VERSION 3.22)
project(lanesort VERSION 0.1.0 DESCRIPTION "Sorts and scans on any GPU and on the CPU" LANGUAGES CXX)

option(LANESORT_BUILD_COMMAND "Build the lanesort command" ${PROJECT_IS_TOP_LEVEL})
option(LANESORT_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(LANESORT_BUILD_MPI "Build lanesort::mpi, if MPI is found" ON)
option(LANESORT_BUILD_PYTHON "Build the Python package, which needs nanobind and NumPy" OFF)
option(LANESORT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LANESORT_INSTALL "Install the library, its headers and the command" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

if(SKBUILD)
  include(python/prerequisites.cmake)
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

include(cmake/parts.cmake)

add_library(lanesort STATIC)
add_library(lanesort::lanesort ALIAS lanesort)
target_compile_features(lanesort PUBLIC cxx_std_20)
target_include_directories(lanesort PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(lanesort PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

add_subdirectory(src)

if(LANESORT_BUILD_MPI)
  include(cmake/mpi.cmake)
endif()

if(LANESORT_BUILD_COMMAND)
  add_subdirectory(cli)
endif()

if(LANESORT_BUILD_COMMAND AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()

if(LANESORT_BUILD_COMMAND AND LANESORT_BUILD_TESTS AND NOT CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  add_subdirectory(scripts/figures)
endif()

if(LANESORT_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(LANESORT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()

if(LANESORT_INSTALL)
  include(cmake/install.cmake)
endif()

if(LANESORT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
