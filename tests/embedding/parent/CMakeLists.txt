cmake_minimum_required(VERSION 3.22)
project(parent LANGUAGES CXX)

set(LANESORT_VULKAN OFF)
add_subdirectory(../../.. lanesort)

add_executable(sort_a_vector ../sort_a_vector.cpp)
target_link_libraries(sort_a_vector PRIVATE lanesort::lanesort)
