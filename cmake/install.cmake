# The installed package, for `find_package(lanesort)`.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lanesort)

install(TARGETS lanesort EXPORT lanesort-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/lanesort TYPE INCLUDE)
install(EXPORT lanesort-targets NAMESPACE lanesort:: DESTINATION ${package_folder})

# An export of its own, so that only those who ask for the component need MPI.
if(TARGET lanesort_mpi)
  install(TARGETS lanesort_mpi EXPORT lanesort-mpi-targets)
  install(EXPORT lanesort-mpi-targets NAMESPACE lanesort:: DESTINATION ${package_folder})
endif()

write_basic_package_version_file(lanesort-config-version.cmake COMPATIBILITY SameMinorVersion)
configure_file(${CMAKE_CURRENT_LIST_DIR}/lanesort-config.cmake lanesort-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lanesort-config.cmake ${PROJECT_BINARY_DIR}/lanesort-config-version.cmake
        DESTINATION ${package_folder})

if(LANESORT_BUILD_COMMAND)
  install(TARGETS lanesort_main)
endif()
