add_subdirectory(backends)
add_subdirectory(kernel)
