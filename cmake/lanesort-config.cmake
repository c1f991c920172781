# The library is static, so its users link what it links.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(fmt)
find_dependency(hwy)

include(${CMAKE_CURRENT_LIST_DIR}/lanesort-targets.cmake)
