# Defines `lockstep::build_id()` as a digest of the sources, so that no build takes another's cached kernels.
# The build runs this same file as a script.
if(CMAKE_SCRIPT_MODE_FILE)
  set(digests ${LLVM})
  file(STRINGS ${LIST} sources ENCODING UTF-8)
  foreach(source ${sources})
    file(SHA256 ${source} digest)
    string(APPEND digests ${digest})
  endforeach()
  string(SHA256 id ${digests})
  file(WRITE ${OUTPUT} "namespace lockstep {\nconst char* build_id() { return \"${id}\"; }\n}\n")
  return()
endif()

function(lockstep_build_id target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp src/*.h src/*.lk include/*.h)
  list(JOIN sources "\n" lines)
  set(list ${PROJECT_BINARY_DIR}/build_id_sources.txt)
  set(output ${PROJECT_BINARY_DIR}/build_id.cpp)
  file(GENERATE OUTPUT ${list} CONTENT "${lines}\n")
  add_custom_command(OUTPUT ${output} DEPENDS ${sources} ${list} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DLIST=${list} -DOUTPUT=${output} -DLLVM=${LOCKSTEP_LLVM_VERSION}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  target_sources(${target} PRIVATE ${output})
endfunction()
