lanesort_part(cuda
  api.cpp
  backend.cpp
  compiler.cpp
  interop.cpp
  search.cpp
)
