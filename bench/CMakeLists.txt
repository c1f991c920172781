# Each contestant is a module that the Python code here builds and loads on demand. An absent peer is left out.

set(modules "")
set(versions "lanesort=${PROJECT_VERSION}\ncompiler=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\n")

macro(bench_module name source)
  add_library(bench_${name} MODULE ${source})
  set_target_properties(bench_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} SUFFIX .so)
  target_compile_features(bench_${name} PRIVATE cxx_std_20)
  string(APPEND modules "${name}\n")
endmacro()

bench_module(lanesort lanesort.cpp)
target_link_libraries(bench_lanesort PRIVATE lanesort_command lanesort_internal lanesort_highway)

function(bench_program name)
  add_executable(bench_${name} ${name}.cpp)
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(bench_${name} PRIVATE ${ARGN} lanesort_command lanesort_internal)
endfunction()

bench_program(grid)
bench_program(strings)
bench_program(plan_cost)
target_include_directories(bench_plan_cost PRIVATE ${PROJECT_SOURCE_DIR}/tests)
if(TARGET lanesort::mpi)
  bench_program(mpi_ranks lanesort::mpi)
endif()
string(REPLACE ";" "\n" launcher "${LANESORT_LOCAL_RANKS}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/launcher.txt "${launcher}")

bench_module(standard peers/standard.cpp)

find_path(LANESORT_IPS4O_INCLUDE ips4o.hpp)
if(LANESORT_IPS4O_INCLUDE)
  bench_module(ips4o peers/ips4o.cpp)
  target_include_directories(bench_ips4o SYSTEM PRIVATE ${LANESORT_IPS4O_INCLUDE})
  target_compile_options(bench_ips4o PRIVATE -O3)
endif()

set(LANESORT_VQSORT_PREFIX "" CACHE PATH "Where Highway 1.2 or later is installed, as a peer for the benchmarks")
if(LANESORT_VQSORT_PREFIX AND EXISTS ${LANESORT_VQSORT_PREFIX}/lib/libhwy_contrib.so)
  bench_module(vqsort peers/vqsort.cpp)
  target_include_directories(bench_vqsort SYSTEM PRIVATE ${LANESORT_VQSORT_PREFIX}/include)
  target_link_libraries(bench_vqsort PRIVATE
    ${LANESORT_VQSORT_PREFIX}/lib/libhwy_contrib.so ${LANESORT_VQSORT_PREFIX}/lib/libhwy.so)
  file(REAL_PATH ${LANESORT_VQSORT_PREFIX}/lib/libhwy_contrib.so vqsort_file)
  string(REGEX MATCH "[0-9][0-9.]*$" vqsort_version ${vqsort_file})
  string(APPEND versions "vqsort=${vqsort_version}\n")
endif()

find_package(Boost CONFIG QUIET)
find_package(OpenCL QUIET)
if(Boost_FOUND AND OpenCL_FOUND)
  bench_module(boost_compute peers/boost_compute.cpp)
  target_compile_definitions(bench_boost_compute PRIVATE CL_TARGET_OPENCL_VERSION=120)
  target_compile_options(bench_boost_compute PRIVATE -O1)  # Its work is in its kernels.
  target_link_libraries(bench_boost_compute PRIVATE Boost::headers OpenCL::OpenCL)
  string(APPEND versions "Boost=${Boost_VERSION}\n")
endif()

# The toolkit's own CUB is older than the peer, and has no top-k.
set(LANESORT_CCCL "" CACHE PATH "The folder of CCCL 3.5 or later that holds cub, cuda and thrust")
set(LANESORT_CUB_ARCH native CACHE STRING "The GPU that CUB is compiled for, such as sm_90")
find_program(LANESORT_NVCC nvcc HINTS ENV CUDA_HOME PATH_SUFFIXES bin)
if(LANESORT_NVCC AND EXISTS ${LANESORT_CCCL}/cub/device/device_batched_topk.cuh)
  set(nvcc ${LANESORT_NVCC} -arch=${LANESORT_CUB_ARCH})
  set(objects)
  foreach(name segmented_sort radix_sort top_k merge_sort select reduce merge scan module)
    add_custom_command(OUTPUT cub_${name}.o
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${nvcc} -std=c++17 -O3 -I${LANESORT_CCCL} -DCCCL_DISABLE_NVTX
              -Xcompiler=-fPIC,-fvisibility=hidden -c ${CMAKE_CURRENT_SOURCE_DIR}/peers/cub/${name}.cu -o cub_${name}.o
      DEPENDS peers/cub/${name}.cu peers/cub/peer.cuh request.hpp ../cli/measure/clock.hpp
      VERBATIM)
    list(APPEND objects cub_${name}.o)
  endforeach()
  add_custom_command(OUTPUT cub.so COMMAND ${nvcc} -shared -o cub.so ${objects} DEPENDS ${objects} VERBATIM)
  add_custom_target(bench_cub DEPENDS cub.so)
  string(APPEND modules "cub\n")

  execute_process(COMMAND ${LANESORT_NVCC} --version OUTPUT_VARIABLE nvcc_banner)
  string(REGEX MATCH "release ([0-9.]+)" nvcc_banner "${nvcc_banner}")
  string(APPEND versions "CUDA toolkit=${CMAKE_MATCH_1}\n")
  file(STRINGS ${LANESORT_CCCL}/cub/version.cuh cub_version REGEX "^#define CUB_VERSION ")
  string(REGEX MATCH "[0-9]+" cub_version "${cub_version}")
  math(EXPR cub_major "${cub_version} / 100000")
  math(EXPR cub_minor "${cub_version} / 100 % 1000")
  string(APPEND versions "CUB=${cub_major}.${cub_minor} for ${LANESORT_CUB_ARCH}\n")
endif()

file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/modules.txt "${modules}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/versions.txt "${versions}")
