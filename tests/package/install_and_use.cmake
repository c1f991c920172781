# Installs the build, moves the installation, and then builds and runs a program that knows only the installed package.

macro(run)
  execute_process(COMMAND ${ARGV} COMMAND_ERROR_IS_FATAL ANY)
endmacro()

file(REMOVE_RECURSE ${WORK})
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/installed)
file(RENAME ${WORK}/installed ${WORK}/moved)

set(configure ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${WORK}/consumer -G ${GENERATOR}
    -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_PREFIX_PATH=${WORK}/moved -Dfmt_DIR=${fmt_DIR} -Dhwy_DIR=${hwy_DIR})
run(${configure} -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON --no-warn-unused-cli)
run(${CMAKE_COMMAND} --build ${WORK}/consumer)
run(${WORK}/consumer/consumer)

execute_process(COMMAND ${configure} -DWITH_MPI=ON RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE complaint)
if(status EQUAL 0 OR NOT complaint MATCHES "The component 'mpi'")
  message(FATAL_ERROR "Without MPI, its component must be refused by name: ${complaint}")
endif()

if(LOCAL_RANKS)
  run(${configure} -DWITH_MPI=ON -DCMAKE_DISABLE_FIND_PACKAGE_MPI=OFF -DMPI_CXX_COMPILER=${MPI_COMPILER})
  run(${CMAKE_COMMAND} --build ${WORK}/consumer --target mpi_sort)
  run(${LOCAL_RANKS} 2 ${WORK}/consumer/mpi_sort)
endif()

if(WITH_COMMAND)
  run(${WORK}/moved/bin/lanesort explain --dtype float32 --shape 1000 --device cpu)
endif()
