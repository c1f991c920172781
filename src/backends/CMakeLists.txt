lanesort_part(drivers
  cached_compile.cpp
  drivers.cpp
  shared_library.cpp
  subgroup_probe.cpp
)
add_subdirectory(opencl)
add_subdirectory(sim)
