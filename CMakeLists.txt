cmake_minimum_required(VERSION 3.25)
project(Lockstep VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "Data-parallel kernels with the same bytes on every device")

option(LOCKSTEP_BUILD_CLI "Build the command line" ${PROJECT_IS_TOP_LEVEL})
option(LOCKSTEP_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(LOCKSTEP_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LOCKSTEP_BUILD_EXAMPLES "Build the C++ examples" OFF)
option(LOCKSTEP_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(LOCKSTEP_BUILD_PYTHON "Build the Python package" OFF)
option(LOCKSTEP_WARNINGS_AS_ERRORS "Fail the build on a warning" OFF)

include(cmake/BuildId.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Targets.cmake)
include(cmake/Unicode.cmake)

# The library's objects, as an archive for the project's own tests and tools.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli/[^/]*|driver/without_compiler.cpp)$")
add_library(lockstep STATIC ${library_sources})
lockstep_target(lockstep)
lockstep_embed(lockstep ${PROJECT_SOURCE_DIR}/src)
lockstep_build_id(lockstep)
lockstep_unicode_classes(src/library/match/unicode_classes.cpp)
set_target_properties(lockstep PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(lockstep PRIVATE -fno-semantic-interposition)
lockstep_version(src/backends/reference/backend.cpp src/conform/records.cpp)
target_include_directories(lockstep PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(lockstep SYSTEM PRIVATE ${LOCKSTEP_LLVM_INCLUDE_DIR} ${LOCKSTEP_XXHASH_INCLUDE_DIR}
  ${LOCKSTEP_TOML_INCLUDE_DIR} $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(lockstep PRIVATE lockstep-llvm-shared lockstep-dependencies)
set_source_files_properties(src/formats/graph/graphml.cpp PROPERTIES COMPILE_OPTIONS -isystem${LIBXML2_INCLUDE_DIR})

# The library that users link. Since it is shared, it can keep its LLVM apart from theirs.
add_library(lockstep-shared SHARED)
add_library(Lockstep::lockstep ALIAS lockstep-shared)
lockstep_link_whole(lockstep-shared ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_compile_features(lockstep-shared PUBLIC cxx_std_20)
target_include_directories(lockstep-shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(lockstep-shared PROPERTIES OUTPUT_NAME lockstep EXPORT_NAME lockstep LINKER_LANGUAGE CXX
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# A sanitizer's runtime lies in the program, so a shared library would lack its functions.
if(NOT LOCKSTEP_QUICK_SANITIZE)
  include(cmake/Runtime.cmake)
endif()

# The command's objects go into its program, and into the Python module.
if(LOCKSTEP_BUILD_CLI OR LOCKSTEP_BUILD_PYTHON)
  find_package(CLI11 REQUIRED)
  file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
  add_library(lockstep-command OBJECT ${cli_sources})
  lockstep_target(lockstep-command)
  set_target_properties(lockstep-command PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(lockstep-command PRIVATE -fno-semantic-interposition)
  lockstep_version(src/cli/command_line.cpp src/cli/scan_sarif.cpp)
  target_include_directories(lockstep-command PRIVATE include)
  target_link_libraries(lockstep-command PRIVATE fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
  # Parsing a few arguments takes no time, and optimizing CLI11 takes long.
  set_source_files_properties(src/cli/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()

if(LOCKSTEP_BUILD_CLI)
  add_executable(lockstep-cli)
  lockstep_target(lockstep-cli)
  set_target_properties(lockstep-cli PROPERTIES OUTPUT_NAME lockstep)
  # A sanitizer's runtime lies in the program, so the code that it watches does too.
  target_link_libraries(lockstep-cli PRIVATE lockstep-command
                        $<IF:$<BOOL:${LOCKSTEP_QUICK_SANITIZE}>,lockstep,lockstep-shared>)
endif()

if(LOCKSTEP_INSTALL)
  include(cmake/Install.cmake)
endif()

if(LOCKSTEP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tools/maths)
  add_subdirectory(tests)
endif()
if(LOCKSTEP_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(LOCKSTEP_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(LOCKSTEP_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(LOCKSTEP_QUICK_SANITIZE)
  include(cmake/Sanitize.cmake)
endif()
