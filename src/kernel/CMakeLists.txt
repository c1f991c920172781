lanesort_part(kernel
  canonicalize.cpp
  fold.cpp
  language.cpp
  tracer.cpp
)
