# A user's project. It gets Lockstep in the way that METHOD names, from LOCKSTEP_AT.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES CXX)

if(METHOD STREQUAL "install")
  find_package(Lockstep 0.1 REQUIRED PATHS ${LOCKSTEP_AT} NO_DEFAULT_PATH)
elseif(METHOD STREQUAL "subdirectory")
  add_subdirectory(${LOCKSTEP_AT} lockstep)
else()
  include(FetchContent)
  FetchContent_Declare(Lockstep GIT_REPOSITORY ${LOCKSTEP_AT} GIT_TAG main)
  FetchContent_MakeAvailable(Lockstep)
endif()

if(TARGET lockstep-cli OR TARGET lockstep-test-helpers)
  message(FATAL_ERROR "Lockstep added its command line or its tests to a user's build")
endif()

add_executable(consumer first_program.cpp)
target_link_libraries(consumer PRIVATE Lockstep::lockstep)
