# lanesort_backend(NAME [HOT]) is the part for a back end and for the API's side of it, src/api/interop/NAME.cpp.
function(lanesort_backend name)
  lanesort_part(${name} ${ARGN} ${name})
  target_sources(lanesort_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src/api/interop/${name}.cpp)
endfunction()

# Only `Device::open` and `devices` refer to this part, so a program that calls neither links no back end.
lanesort_part(drivers . ../api/open)
target_sources(lanesort_drivers PRIVATE ${PROJECT_SOURCE_DIR}/src/api/interop/absent.cpp)
foreach(name CUDA HIP OPENCL VULKAN WEBGPU)
  target_compile_definitions(lanesort_drivers PRIVATE LANESORT_${name}=$<BOOL:${LANESORT_${name}}>)
endforeach()

lanesort_backend(sim HOT)

if(LANESORT_CUDA OR LANESORT_HIP)
  lanesort_backend(cuda)
endif()

if(LANESORT_OPENCL)
  lanesort_backend(opencl)
endif()

if(LANESORT_VULKAN)
  lanesort_backend(vulkan)
  target_link_libraries(lanesort_vulkan PRIVATE lanesort_vulkan_headers)
  lanesort_part_links(vulkan lanesort_glslang)
  # glslang is built without RTTI, which the sanitizer's check of virtual tables needs.
  target_compile_options(lanesort_vulkan PRIVATE $<$<CONFIG:Sanitize>:-fno-sanitize=vptr>)
endif()

if(LANESORT_WEBGPU)
  lanesort_backend(webgpu)
endif()
