# `fuzz-tests` compiles every file here with any compiler, and checks the targets on seeded mutations.
target_sources(fuzz-tests PRIVATE ../vyre/encoder.cpp)
if(NOT LOCKSTEP_QUICK_SANITIZE)
  return()
endif()

set(LOCKSTEP_FUZZ_OPTIMIZATION 1 CACHE STRING "The -O level of the fuzzer; 0 builds sooner")

# The fuzzer has its own copy of the parsers and of what they use, which tells libFuzzer what runs.
set(folders support ir text maths lower runtime bundle backends/reference library formats)
list(TRANSFORM folders REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0/*.cpp")
file(GLOB_RECURSE covered CONFIGURE_DEPENDS ${folders})
list(FILTER covered EXCLUDE REGEX "/(library/graph/[^/]*|(match|parallel)/serial).cpp$")
list(APPEND covered ${PROJECT_SOURCE_DIR}/src/library/graph/adjacency.cpp
     ${PROJECT_SOURCE_DIR}/src/library/graph/serial.cpp)
file(GLOB targets CONFIGURE_DEPENDS *.cpp)
list(FILTER targets EXCLUDE REGEX "_test.cpp$")
# It caches no kernels.
file(CONFIGURE OUTPUT build_id.cpp CONTENT "namespace lockstep { const char* build_id() { return \"\"; } }\n")

add_executable(lockstep-fuzzer EXCLUDE_FROM_ALL ${targets} ${covered} ../vyre/encoder.cpp
               ../helpers/private_cache.cpp ../helpers/temporary_folder.cpp
               ${CMAKE_CURRENT_BINARY_DIR}/build_id.cpp)
lockstep_target(lockstep-fuzzer)
lockstep_embed(lockstep-fuzzer ${PROJECT_SOURCE_DIR}/src)
lockstep_version(${PROJECT_SOURCE_DIR}/src/backends/reference/backend.cpp)
lockstep_unicode_classes(${PROJECT_SOURCE_DIR}/src/library/match/unicode_classes.cpp)
target_include_directories(lockstep-fuzzer PRIVATE .. $<TARGET_PROPERTY:lockstep,INCLUDE_DIRECTORIES>)
target_precompile_headers(lockstep-fuzzer PRIVATE $<TARGET_PROPERTY:lockstep,PRECOMPILE_HEADERS>)
target_compile_options(lockstep-fuzzer PRIVATE -O${LOCKSTEP_FUZZ_OPTIMIZATION} -fsanitize=fuzzer)
target_link_options(lockstep-fuzzer PRIVATE -fsanitize=fuzzer)
target_link_libraries(lockstep-fuzzer PRIVATE lockstep-llvm-shared lockstep-dependencies LibXml2::LibXml2)
