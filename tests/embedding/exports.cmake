# What a user's PLUGIN exports, and the shared LIBRARY if there is one.

# refuse(FILE PATTERN WHAT [EXCEPT]) fails if a line of the dynamic symbols matches PATTERN, and not EXCEPT.
function(refuse file pattern what)
  execute_process(COMMAND ${NM} --dynamic --defined-only --demangle ${file} OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "[][;]" "" listing "${listing}")
  string(REGEX MATCHALL "[^\n]+" symbols "${listing}")
  if(NOT symbols)
    message(FATAL_ERROR "${file} exports nothing")
  endif()
  list(FILTER symbols INCLUDE REGEX "${pattern}")
  if(ARGN)
    list(FILTER symbols EXCLUDE REGEX "${ARGN}")
  endif()
  if(symbols)
    list(JOIN symbols "\n" symbols)
    message(FATAL_ERROR "${file} exports ${what}:\n${symbols}")
  endif()
endfunction()

refuse(${PLUGIN} "glslang|spv|fmt::|hwy::" "the libraries that lanesort uses")
# Its weak symbols are the inline functions and templates that it has compiled itself.
refuse(${PLUGIN} "^[0-9a-f]+ [TDBR] " "more than its own functions" " plugin::|__odr_asan")
if(LIBRARY)
  refuse(${LIBRARY} "." "what is not lanesort's" "^[0-9a-f]+ . ((typeinfo|typeinfo name|vtable) for )?lanesort::")
  refuse(${LIBRARY} " lanesort::(backends|cpu|external|gpu|ops|tuning)::" "more of its inside than lanesort::mpi calls"
    " lanesort::cpu::(RunMerger::|Scratch::|(copy|copy_bytes|thread_count)\\()")
endif()
