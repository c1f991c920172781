# One library under the names of the CUDA and HIP drivers and of their compilers. A program that has its folder in
# LD_LIBRARY_PATH finds pretended GPUs, whose kernels are the printed text, compiled for the host.
add_library(stand_in SHARED card.cpp compiler.cpp driver.cpp fibers.cpp)
target_compile_features(stand_in PRIVATE cxx_std_20)
target_link_libraries(stand_in PRIVATE lanesort_fmt Threads::Threads ${CMAKE_DL_LIBS})
# Sanitizers and shadow stacks cannot follow its fibers.
target_compile_options(stand_in PRIVATE -Wall -Wextra -Wno-missing-field-initializers -O1 -fno-sanitize=all
  -fcf-protection=none)
set_source_files_properties(compiler.cpp PROPERTIES COMPILE_DEFINITIONS
  "STAND_IN_COMPILER=\"${CMAKE_CXX_COMPILER}\";STAND_IN_HEADER=\"${CMAKE_CURRENT_SOURCE_DIR}/device.hpp\"")
foreach(name libcuda.so.1 libnvrtc.so.13 libamdhip64.so.7 libhiprtc.so.7)
  file(CREATE_LINK libstand_in.so ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
endforeach()

# NVRTC as a wheel has it: off the loader's path, beside its library of built-in functions.
file(CONFIGURE OUTPUT builtins.cpp CONTENT "")
add_library(stand_in_builtins SHARED ${CMAKE_CURRENT_BINARY_DIR}/builtins.cpp)
set_target_properties(stand_in_builtins PROPERTIES OUTPUT_NAME nvrtc-builtins SOVERSION 13.99 LIBRARY_OUTPUT_DIRECTORY wheel)
add_dependencies(stand_in stand_in_builtins)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/wheel)
file(CREATE_LINK ../libstand_in.so ${CMAKE_CURRENT_BINARY_DIR}/wheel/libnvrtc.so.13 SYMBOLIC)
