# The library is static, so its users link what it links.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(fmt)
find_dependency(hwy)
set(lanesort_HAS_VULKAN @LANESORT_HAS_VULKAN@)
if(lanesort_HAS_VULKAN)
  find_dependency(SPIRV-Tools-opt CONFIG)
  find_dependency(glslang CONFIG)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/lanesort-targets.cmake)
