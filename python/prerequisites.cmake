# pip cannot install C++ libraries, so before it builds, this names all that are missing and how to get them.

set(missing)
foreach(pair hwy=libhwy-dev fmt=libfmt-dev CLI11=libcli11-dev nlohmann_json=nlohmann-json3-dev)
  string(REPLACE = ";" pair ${pair})
  list(POP_FRONT pair name package)
  find_package(${name} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing ${package})
  endif()
endforeach()

find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
  list(APPEND missing libxxhash-dev)
endif()
find_path(MINIZIP_INCLUDE_DIR minizip/unzip.h)
if(NOT MINIZIP_INCLUDE_DIR)
  list(APPEND missing libminizip-dev)
endif()

find_package(Python QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_Development.Module_FOUND)
  list(APPEND missing python3-dev)
endif()

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "lanesort is built with libraries that are not installed. On Debian or Ubuntu:\n"
                      "  sudo apt-get install ${missing}\n")
endif()
