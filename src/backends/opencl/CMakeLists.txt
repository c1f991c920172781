lanesort_part(opencl
  api.cpp
  backend.cpp
  devices.cpp
  interop.cpp
)
