cmake_minimum_required(VERSION 3.22)
project(lanesort VERSION 0.1.0 DESCRIPTION "Sorts and scans on any GPU and on the CPU" LANGUAGES CXX)

option(LANESORT_BUILD_COMMAND "Build the lanesort command" ${PROJECT_IS_TOP_LEVEL})
option(LANESORT_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(LANESORT_BUILD_MPI "Build lanesort::mpi, if MPI is found" ${PROJECT_IS_TOP_LEVEL})
option(LANESORT_BUILD_PYTHON "Build the Python package, which needs nanobind and NumPy" OFF)
option(LANESORT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LANESORT_INSTALL "Install the library, its headers and the command" ${PROJECT_IS_TOP_LEVEL})
option(LANESORT_SYSTEM_LIBRARIES "Use the system's libraries where they are found, and fetch only the others" ON)

include(CMakeDependentOption)
option(LANESORT_CUDA "Build the CUDA back end" ON)
option(LANESORT_HIP "Build the HIP back end" ON)
option(LANESORT_OPENCL "Build the OpenCL back end" ON)
cmake_dependent_option(LANESORT_VULKAN "Build the Vulkan back end, with glslang" ON "CMAKE_SIZEOF_VOID_P EQUAL 8" OFF)
option(LANESORT_WEBGPU "Build the WebGPU back end" ON)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

include(cmake/parts.cmake)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)

add_subdirectory(src)

if(LANESORT_BUILD_MPI)
  include(cmake/mpi.cmake)
endif()

if(LANESORT_BUILD_COMMAND)
  add_subdirectory(cli)
endif()

if(LANESORT_BUILD_COMMAND AND PROJECT_IS_TOP_LEVEL AND NOT WIN32)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()

if(LANESORT_BUILD_COMMAND AND LANESORT_BUILD_TESTS AND NOT WIN32 AND NOT CMAKE_BUILD_TYPE STREQUAL "Sanitize")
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
