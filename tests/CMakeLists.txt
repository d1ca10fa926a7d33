find_package(GTest REQUIRED)

# One program for each folder, so that a change relinks little. `helpers` is shared by all of them.
file(GLOB helper_sources CONFIGURE_DEPENDS helpers/*.cpp)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE suites)
list(REMOVE_DUPLICATES suites)

add_library(lockstep-test-helpers INTERFACE)
target_sources(lockstep-test-helpers INTERFACE ${helper_sources})
target_include_directories(lockstep-test-helpers INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(lockstep-test-helpers INTERFACE lockstep fmt::fmt GTest::gmock GTest::gtest_main)
# The time goes into the library, and unoptimized tests compile in half the time.
target_compile_options(lockstep-test-helpers INTERFACE -O0)

foreach(suite ${suites})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}-tests ${sources})
  lockstep_target(${suite}-tests)
  target_link_libraries(${suite}-tests PRIVATE lockstep-test-helpers)
  add_test(NAME ${suite} COMMAND ${suite}-tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# The validation layers allocate, so the test that counts allocations runs without them.
set(counting *AllocateNothingTheSecondTime/vulkan)
set_tests_properties(runtime PROPERTIES ENVIRONMENT GTEST_FILTER=-${counting})
add_test(NAME runtime-unvalidated COMMAND runtime-tests --gtest_filter=${counting})
set_tests_properties(runtime-unvalidated PROPERTIES ENVIRONMENT LOCKSTEP_VULKAN_VALIDATE=0)

include(conform/Levels.cmake)

target_link_libraries(match-tests PRIVATE hs re2)
add_dependencies(cli-tests lockstep-cli)
target_link_libraries(optimizer-tests PRIVATE z3)
target_include_directories(passes-tests SYSTEM PRIVATE ${LOCKSTEP_LLVM_INCLUDE_DIR})
target_sources(cuda-tests PRIVATE cases/case_file.cpp)
target_sources(maths-tests PRIVATE text/text_testing.cpp)
target_link_libraries(maths-tests PRIVATE lockstep-maths-checks)
target_sources(deferred-tests PRIVATE text/text_testing.cpp)
target_link_libraries(deferred-tests PRIVATE mpfr)
target_sources(vulkan-tests PRIVATE cases/case_file.cpp)
target_sources(cli-tests PRIVATE vyre/encoder.cpp)
add_subdirectory(fuzz)
add_subdirectory(packaging)
