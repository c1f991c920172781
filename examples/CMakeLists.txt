add_executable(lanesort_demo demo.cpp)
target_link_libraries(lanesort_demo PRIVATE lanesort::lanesort)
set_target_properties(lanesort_demo PROPERTIES OUTPUT_NAME demo)

add_executable(bitonic_kernel bitonic_kernel.cpp)
target_link_libraries(bitonic_kernel PRIVATE lanesort::lanesort)

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cuda_driver)
  add_executable(cuda_stream cuda_stream.cpp)
  target_link_libraries(cuda_stream PRIVATE lanesort::lanesort CUDA::cuda_driver)
endif()
