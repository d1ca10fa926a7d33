foreach(name backend first_program pipeline)
  add_executable(example-${name} ${name}.cpp)
  lockstep_target(example-${name})
  target_link_libraries(example-${name} PRIVATE Lockstep::lockstep)
endforeach()

# The packaging tests run the first program.
if(LOCKSTEP_BUILD_TESTS)
  add_test(NAME example-backend COMMAND example-backend)
  add_test(NAME example-pipeline COMMAND example-pipeline)
  set_tests_properties(example-pipeline PROPERTIES ENVIRONMENT LOCKSTEP_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endif()
