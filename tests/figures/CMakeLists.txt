if(NOT TARGET figure_tracer)
  return()
endif()

# The interpreter needs matplotlib and pytest: `./dev test` gives it one that has them.
find_package(Python REQUIRED COMPONENTS Interpreter)

add_test(NAME figures
  COMMAND Python::Interpreter -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_figures.py)
set_tests_properties(figures PROPERTIES ENVIRONMENT
  "PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts;LANESORT_FIGURE_TRACER=$<TARGET_FILE:figure_tracer>")
