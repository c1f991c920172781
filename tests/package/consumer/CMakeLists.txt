cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(lanesort 0.1 REQUIRED)

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE lanesort::lanesort)

if(WITH_MPI)
  find_package(lanesort 0.1 REQUIRED COMPONENTS mpi)
  add_executable(mpi_sort ../../../examples/mpi_sort.cpp)
  target_link_libraries(mpi_sort PRIVATE lanesort::mpi)
endif()
