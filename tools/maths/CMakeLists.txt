# Static, so that the program can be copied to a GPU machine that lacks them.
find_library(MPFR_LIBRARY libmpfr.a REQUIRED)
find_library(GMP_LIBRARY libgmp.a REQUIRED)

add_library(lockstep-maths-checks STATIC accuracy.cpp hardest.cpp oracle.cpp samples.cpp sweep.cpp)
lockstep_target(lockstep-maths-checks)
target_compile_options(lockstep-maths-checks PRIVATE $<$<CONFIG:Release>:-O3>)
target_include_directories(lockstep-maths-checks PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(lockstep-maths-checks PUBLIC lockstep fmt::fmt ${MPFR_LIBRARY} ${GMP_LIBRARY})

add_executable(lockstep-maths main.cpp)
lockstep_target(lockstep-maths)
target_link_libraries(lockstep-maths PRIVATE lockstep-maths-checks)
