# Makes the `sanitize` preset quick to build. With Clang, no optimization and the templates of the common headers
# instantiated once, a file compiles in less than half the time.
set(common_headers <fmt/core.h> <algorithm> <array> <functional> <map> <memory> <mutex> <optional> <span> <string>
                   <unordered_map> <variant> <vector>)
target_precompile_headers(lockstep PRIVATE ${common_headers})
set_target_properties(lockstep-shared PROPERTIES EXCLUDE_FROM_ALL ON)

# The tests spend their time in the interpreter, so that is optimized.
file(GLOB interpreter src/backends/reference/*.cpp src/ir/evaluate.cpp)
set_source_files_properties(${interpreter} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

# The check of indirect calls reads the bytes before a function, which generated code may not have.
set_source_files_properties(src/backends/cpu/executable.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=function
                            SKIP_PRECOMPILE_HEADERS ON)

# The linker could put this file's copies of LLVM's inline functions in place of those in LLVM, which has no checks.
set_source_files_properties(src/backends/llvm/pass_pipeline.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all
                            SKIP_PRECOMPILE_HEADERS ON)

get_directory_property(test_programs DIRECTORY tests BUILDSYSTEM_TARGETS)
list(FILTER test_programs INCLUDE REGEX "-tests$")
list(POP_FRONT test_programs first_program)
target_precompile_headers(${first_program} PRIVATE ${common_headers} <gmock/gmock.h>)
foreach(program ${test_programs})
  target_precompile_headers(${program} REUSE_FROM ${first_program})
endforeach()
