# Puts the shared libraries that `built` needs, but for the C and C++ run times, beside its installed copy, `module`.
# They get names of their own, so that another version in the same process neither replaces them nor is replaced.

find_program(patchelf patchelf REQUIRED)
file(GET_RUNTIME_DEPENDENCIES MODULES ${built} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^(ld-.*|ld64|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|c\\+\\+|c\\+\\+abi|python.*))\\.so")
cmake_path(GET module PARENT_PATH folder)

set(files ${module})
set(renamings)
foreach(library ${libraries})
  cmake_path(GET library FILENAME name)
  file(REAL_PATH ${library} library)
  file(COPY_FILE ${library} ${folder}/lanesort-${name})
  execute_process(COMMAND ${patchelf} --set-soname lanesort-${name} ${folder}/lanesort-${name} COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND files ${folder}/lanesort-${name})
  list(APPEND renamings --replace-needed ${name} lanesort-${name})

  string(REPLACE .so. "" package ${name})  # As Debian names it.
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(COPY_FILE /usr/share/doc/${package}/copyright ${folder}/${package}-licence.txt)
  endif()
endforeach()

foreach(file ${files})
  if(renamings)
    execute_process(COMMAND ${patchelf} ${renamings} ${file} COMMAND_ERROR_IS_FATAL ANY)
  endif()
  execute_process(COMMAND ${patchelf} --set-rpath $ORIGIN ${file} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
