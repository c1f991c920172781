add_subdirectory(backends)
add_subdirectory(kernel)
add_subdirectory(cpu)
