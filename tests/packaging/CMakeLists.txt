# The consumers get this build's compiler and flags, so that they can link its library.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(options -DLOCKSTEP_WARNINGS_AS_ERRORS=${LOCKSTEP_WARNINGS_AS_ERRORS})
foreach(name BUILD_TYPE CXX_COMPILER CXX_FLAGS CXX_FLAGS_${build_type} EXE_LINKER_FLAGS SHARED_LINKER_FLAGS)
  list(APPEND options "-DCMAKE_${name}=${CMAKE_${name}}")
endforeach()

function(lockstep_consumer_test name method own_llvm)
  add_test(NAME packaging-${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consume.sh ${method} ${own_llvm}
                                          ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${options})
  set_tests_properties(packaging-${name} PROPERTIES LABELS packaging)
endfunction()

lockstep_consumer_test(install install none)
if(LOCKSTEP_STATIC_LLVM AND EXISTS /usr/lib/llvm-14/lib/libLLVMCore.a)
  lockstep_consumer_test(install-llvm-14 install first)
  lockstep_consumer_test(subdirectory subdirectory first)
  lockstep_consumer_test(fetch fetch last)
else()
  message(STATUS "The packaging tests will not link LLVM 14 beside Lockstep")
  lockstep_consumer_test(subdirectory subdirectory none)
  lockstep_consumer_test(fetch fetch none)
endif()

if(LOCKSTEP_STATIC_LLVM)
  add_test(NAME packaging-symbols COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-symbols.sh $<TARGET_FILE:lockstep-shared>
                                       $<TARGET_FILE:lockstep-cli>)
  set_tests_properties(packaging-symbols PROPERTIES LABELS packaging)
endif()
