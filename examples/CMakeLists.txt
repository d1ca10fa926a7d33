foreach(name backend first_program pipeline words)
  add_executable(example-${name} ${name}.cpp)
  lockstep_target(example-${name})
  target_link_libraries(example-${name} PRIVATE Lockstep::lockstep)
endforeach()

foreach(language c cpp)
  add_executable(example-saxpy-${language} bundle/saxpy.${language})
  lockstep_target(example-saxpy-${language})
  target_link_libraries(example-saxpy-${language} PRIVATE Lockstep::runtime)
endforeach()

# The packaging tests run the first program.
if(LOCKSTEP_BUILD_TESTS)
  add_test(NAME example-saxpy WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND ${PROJECT_SOURCE_DIR}/tests/bundle/check-runtime.sh $<TARGET_FILE:lockstep-runtime> $<TARGET_FILE:lockstep-cli>
                   $<TARGET_FILE:example-saxpy-c> $<TARGET_FILE:example-saxpy-cpp>)
  add_test(NAME example-backend COMMAND example-backend)
  add_test(NAME example-pipeline COMMAND example-pipeline)
  add_test(NAME example-words COMMAND example-words WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(example-words PROPERTIES PASS_REGULAR_EXPRESSION "^6\n$")
  set_tests_properties(example-pipeline example-words PROPERTIES ENVIRONMENT LOCKSTEP_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endif()
