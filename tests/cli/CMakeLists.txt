if(NOT LANESORT_BUILD_COMMAND)
  return()
endif()

# The interpreter needs NumPy and pytest: `./dev test` gives it one that has them.
find_package(Python REQUIRED COMPONENTS Interpreter)

lanesort_test(measure measure_test.cpp LIBRARIES lanesort_command)

list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
set(environment LANESORT_COMMAND=$<TARGET_FILE:lanesort_main> LANESORT_EMULATOR=${emulator})
foreach(topic bench report archives files summaries safety memory devices tune)
  add_test(NAME command_${topic}
    COMMAND Python::Interpreter -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py)
  set_tests_properties(command_${topic} PROPERTIES ENVIRONMENT "${environment}")
endforeach()
