# A user's project. It gets Lockstep in the way that METHOD names, from LOCKSTEP_AT. If OWN_LLVM is `first` or
# `last`, it also finds LLVM 14, before or after Lockstep.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES CXX)

macro(find_own_llvm)
  enable_language(C)
  find_package(LLVM 14 REQUIRED CONFIG HINTS /usr/lib/llvm-14)
  include_directories(${LLVM_INCLUDE_DIRS})
endmacro()

if(OWN_LLVM STREQUAL "first")
  find_own_llvm()
endif()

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

if(OWN_LLVM STREQUAL "last")
  find_own_llvm()
endif()

if(OWN_LLVM STREQUAL "none")
  add_executable(consumer first_program.cpp)
  target_link_libraries(consumer PRIVATE Lockstep::lockstep)
  add_executable(saxpy saxpy.cpp)
  target_link_libraries(saxpy PRIVATE Lockstep::runtime)
  return()
endif()

add_library(program OBJECT with_llvm.cpp)
target_link_libraries(program PUBLIC Lockstep::lockstep)
add_executable(with-shared-llvm)
target_link_libraries(with-shared-llvm PRIVATE program LLVM)
add_executable(with-static-llvm)
llvm_map_components_to_libnames(archives nativecodegen)
target_link_libraries(with-static-llvm PRIVATE program ${archives})
# A program's exports would take the place of any symbol of LLVM that Lockstep left visible.
set_target_properties(with-static-llvm PROPERTIES ENABLE_EXPORTS ON)
