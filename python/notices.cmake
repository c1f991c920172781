# Installs in lanesort/notices the notice of each library whose source the build brings and compiles into the module.

set(LANESORT_RUNTIME_NOTICE "" CACHE FILEPATH "The notice of the C++ run time, if that is linked statically")

function(lanesort_notice name file)
  install(FILES ${file} DESTINATION lanesort/notices RENAME ${name}.txt COMPONENT python EXCLUDE_FROM_ALL)
endfunction()

# For a library whose notice is the comment at the top of a header.
function(lanesort_header_notice name header)
  file(READ ${header} text)
  string(FIND "${text}" "*/" end)
  string(SUBSTRING "${text}" 0 ${end} text)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/notices/${name}.txt "${text}*/\n")
  lanesort_notice(${name} ${CMAKE_CURRENT_BINARY_DIR}/notices/${name}.txt)
endfunction()

get_property(fetched GLOBAL PROPERTY LANESORT_FETCHED)
list(REMOVE_ITEM fetched gtest)
foreach(name ${fetched})
  get_property(licence GLOBAL PROPERTY LANESORT_LICENCE_${name})
  if(name STREQUAL "minizip")  # It comes in zlib's source, but has other authors.
    lanesort_notice(zlib ${licence})
    cmake_path(GET licence PARENT_PATH folder)
    lanesort_header_notice(minizip ${folder}/contrib/minizip/unzip.h)
  else()
    lanesort_notice(${name} ${licence})
  endif()
endforeach()

# nanobind's wheel has the licence beside the package. A system's nanobind has its notices elsewhere.
file(GLOB licence ${NB_DIR}-*.dist-info/licenses/LICENSE)
if(licence)
  lanesort_notice(nanobind ${licence})
  lanesort_header_notice(robin_map ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h)
endif()

if(LANESORT_RUNTIME_NOTICE)
  lanesort_notice(cxx_runtime ${LANESORT_RUNTIME_NOTICE})
endif()
