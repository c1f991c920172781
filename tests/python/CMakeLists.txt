if(NOT LANESORT_BUILD_PYTHON)
  return()
endif()

# The interpreter needs the packages in scripts/requirements.txt: `./dev test` gives it one that has them.
find_package(Python REQUIRED COMPONENTS Interpreter)

set(LANESORT_TORCH_PYTHON "" CACHE FILEPATH "An interpreter of the same version that has PyTorch, NumPy and pytest")

# python_test(NAME TOPICS... [INTERPRETER PATH] [SELECT EXPRESSION] [ENVIRONMENT ...]) runs test_TOPIC.py on the package
# in the build folder. The expression is that of `pytest -k`.
function(python_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "INTERPRETER;SELECT" "ENVIRONMENT")
  if(NOT test_INTERPRETER)
    set(test_INTERPRETER Python::Interpreter)
  endif()
  list(TRANSFORM test_UNPARSED_ARGUMENTS REPLACE "^.+$" "${CMAKE_CURRENT_SOURCE_DIR}/test_\\0.py")
  add_test(NAME python_${name}
    COMMAND ${test_INTERPRETER} -B -m pytest -q -rs -p no:cacheprovider -k "${test_SELECT}" ${test_UNPARSED_ARGUMENTS})
  list(APPEND test_ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  set_tests_properties(python_${name} PROPERTIES ENVIRONMENT "${test_ENVIRONMENT}")
endfunction()

python_test(calls calls properties search bad_input take SELECT "not torch")
python_test(composed groups products selection composed_libraries SELECT "not torch")
python_test(composed_torch composed_libraries SELECT torch INTERPRETER "${LANESORT_TORCH_PYTHON}")
set_tests_properties(python_composed_torch PROPERTIES SKIP_REGULAR_EXPRESSION "could not import 'torch'")
python_test(package arguments array array_views citizen exact libraries SELECT "not torch")
python_test(columns columns)
python_test(torch libraries torch take SELECT torch INTERPRETER "${LANESORT_TORCH_PYTHON}")
set_tests_properties(python_torch PROPERTIES SKIP_REGULAR_EXPRESSION "could not import 'torch'")
python_test(jax jax)
python_test(memory memory)
python_test(signals signals)
python_test(streams streams array_streams composed_streams xla_streams progress ENVIRONMENT STAND_IN_CARDS=90,90
  LANESORT_STAND_IN=1 LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/backends/stand_in LANESORT_CACHE_DIR=)
python_test(pieces pieces ENVIRONMENT
  LANESORT_STAND_IN=1 LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/backends/stand_in LANESORT_CACHE_DIR=)
python_test(wheel wheel ENVIRONMENT LANESORT_BUILD=${PROJECT_BINARY_DIR})
