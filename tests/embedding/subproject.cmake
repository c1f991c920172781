# Configures a project that adds lanesort without Vulkan. Nothing that it did not ask for may be looked for or set.
file(REMOVE_RECURSE ${WORK})
execute_process(COMMAND ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/parent -B ${WORK} -G ${GENERATOR}
  -DCMAKE_CXX_COMPILER=${COMPILER} COMMAND_ERROR_IS_FATAL ANY)
file(STRINGS ${WORK}/CMakeCache.txt entries REGEX "^[A-Za-z_]")
list(TRANSFORM entries REPLACE ":[A-Z]+=$" " is empty")
list(TRANSFORM entries REPLACE ":[A-Z]+=.*" "")
list(FILTER entries EXCLUDE REGEX "^LANESORT_BUILD_| is empty$")
list(FILTER entries INCLUDE REGEX "MPI_|Python|CUDAToolkit|GTest|CLI11|minizip|glslang|GLSLANG|SPIRV|vulkan|^CMAKE_C_COMPILER|^CMAKE_BUILD_TYPE")
if(entries)
  message(FATAL_ERROR "The parent's cache has ${entries}")
endif()
