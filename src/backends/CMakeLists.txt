# lanesort_backend_part(NAME FOLDERS folder... INTEROP name...) is a part that also has the API's side of its back ends,
# src/api/interop/name.cpp.
function(lanesort_backend_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" "FOLDERS;INTEROP")
  lanesort_part(${name} ${part_FOLDERS})
  list(TRANSFORM part_INTEROP REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/api/interop/\\0.cpp")
  target_sources(lanesort_${name} PRIVATE ${part_INTEROP})
endfunction()

lanesort_backend_part(drivers FOLDERS . cuda opencl INTEROP cuda opencl)
lanesort_backend_part(webgpu FOLDERS webgpu INTEROP webgpu)
lanesort_part(sim HOT sim)
add_subdirectory(vulkan)
