# The installed package, for `find_package(lanesort)`.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lanesort)

install(TARGETS lanesort EXPORT lanesort-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(NOT BUILD_SHARED_LIBS)  # Then its users link what it links.
  foreach(name fmt highway glslang)
    if(TARGET lanesort_${name})
      install(TARGETS lanesort_${name} EXPORT lanesort-targets)
    endif()
  endforeach()
endif()
get_property(fetched GLOBAL PROPERTY LANESORT_FETCHED)
list(REMOVE_ITEM fetched gtest)
foreach(name ${fetched})
  get_property(licence GLOBAL PROPERTY LANESORT_LICENCE_${name})
  install(FILES ${licence} DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices RENAME ${name}.txt)
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/lanesort TYPE INCLUDE)
install(EXPORT lanesort-targets NAMESPACE lanesort:: DESTINATION ${package_folder})

# An export of its own, so that only those who ask for the component need MPI.
if(TARGET lanesort_mpi)
  install(TARGETS lanesort_mpi EXPORT lanesort-mpi-targets)
  install(EXPORT lanesort-mpi-targets NAMESPACE lanesort:: DESTINATION ${package_folder})
endif()

# The system's packages that the installed one must find again.
set(packages)
if(NOT BUILD_SHARED_LIBS)
  list(APPEND packages Threads)
  if(NOT fmt IN_LIST fetched)
    list(APPEND packages fmt)
  endif()
  if(NOT highway IN_LIST fetched)
    list(APPEND packages hwy)
  endif()
  if(LANESORT_VULKAN AND NOT glslang IN_LIST fetched)
    if(SPIRV-Tools-opt_FOUND)
      list(APPEND packages SPIRV-Tools-opt)
    endif()
    list(APPEND packages glslang)
  endif()
endif()

write_basic_package_version_file(lanesort-config-version.cmake COMPATIBILITY SameMinorVersion)
configure_file(${CMAKE_CURRENT_LIST_DIR}/lanesort-config.cmake lanesort-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lanesort-config.cmake ${PROJECT_BINARY_DIR}/lanesort-config-version.cmake
        DESTINATION ${package_folder})

if(LANESORT_BUILD_COMMAND)
  install(TARGETS lanesort_main)
endif()
