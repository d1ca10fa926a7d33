# Shortens an unoptimized build with Clang. A preset names this file as `CMAKE_PROJECT_Lockstep_INCLUDE`.
option(LOCKSTEP_CONFORM_ONLY "Keep only the parts of the library that `lockstep-conform` needs" OFF)

function(lockstep_shorten_build)
  # These are parsed, and their templates instantiated, once. The project's own would clash with private names.
  set(headers <fmt/format.h> <algorithm> <array> <atomic> <bit> <chrono> <cmath> <deque> <filesystem> <functional>
              <map> <memory> <mutex> <numeric> <optional> <set> <span> <unordered_map> <unordered_set> <variant>)
  target_precompile_headers(lockstep PRIVATE ${headers})
  target_precompile_headers(lockstep-command PRIVATE ${headers})

  # Much of a run's time goes into the interpreter, so that is optimized.
  file(GLOB interpreter src/backends/reference/*.cpp src/ir/evaluate.cpp)
  set_source_files_properties(${interpreter} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

  add_executable(lockstep-conform tools/conform_main.cpp)
  lockstep_target(lockstep-conform)
  target_link_libraries(lockstep-conform PRIVATE lockstep)
  if(LOCKSTEP_CONFORM_ONLY)
    get_target_property(sources lockstep SOURCES)
    list(FILTER sources EXCLUDE REGEX "/src/(formats/[^/]+|library/(datalog|match))/")
    set_target_properties(lockstep PROPERTIES SOURCES "${sources}")
  endif()
endfunction()

# The targets do not exist yet.
cmake_language(DEFER CALL lockstep_shorten_build)
