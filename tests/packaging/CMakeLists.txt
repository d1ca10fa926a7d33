# The consumers get this build's compiler and flags, so that they can link its library.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(options -DLOCKSTEP_WARNINGS_AS_ERRORS=${LOCKSTEP_WARNINGS_AS_ERRORS})
foreach(name BUILD_TYPE CXX_COMPILER CXX_FLAGS CXX_FLAGS_${build_type} EXE_LINKER_FLAGS)
  list(APPEND options "-DCMAKE_${name}=${CMAKE_${name}}")
endforeach()

foreach(method install subdirectory fetch)
  add_test(NAME packaging-${method}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consume.sh ${method} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${options})
  set_tests_properties(packaging-${method} PROPERTIES LABELS packaging)
endforeach()
