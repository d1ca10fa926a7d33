foreach(name backend first_program pipeline words)
  add_executable(example-${name} ${name}.cpp)
  lockstep_target(example-${name})
  target_link_libraries(example-${name} PRIVATE Lockstep::lockstep)
endforeach()

# The packaging tests run the first program.
if(LOCKSTEP_BUILD_TESTS)
  add_test(NAME example-backend COMMAND example-backend)
  add_test(NAME example-pipeline COMMAND example-pipeline)
  add_test(NAME example-words COMMAND example-words WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(example-words PROPERTIES PASS_REGULAR_EXPRESSION "^6\n$")
  set_tests_properties(example-pipeline example-words PROPERTIES ENVIRONMENT LOCKSTEP_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endif()
