# `Lockstep::runtime`: a shared library that runs bundles, without the compiler or LLVM.
#
# It is linked from the main library's own objects. The linker takes all that implement the runtime's public
# headers, and of the others only those that these use. Were any to need LLVM, the link would fail.
set(runtime_objects "/src/(runtime/.*|bundle/.*|support/(bytes|error)|driver/(c_api|registry))\\.cpp")
set(compiler_objects "/src/runtime/(compiler|kernel_cache)\\.cpp")

add_library(lockstep-runtime SHARED src/driver/without_compiler.cpp
  "$<FILTER:$<FILTER:$<TARGET_OBJECTS:lockstep>,INCLUDE,${runtime_objects}>,EXCLUDE,${compiler_objects}>")
add_library(Lockstep::runtime ALIAS lockstep-runtime)
lockstep_target(lockstep-runtime)
add_dependencies(lockstep-runtime lockstep)
target_include_directories(lockstep-runtime PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(lockstep-runtime PRIVATE $<TARGET_FILE:lockstep> fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(lockstep-runtime PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
  LINKER:--no-undefined,--gc-sections,--as-needed,-Bsymbolic-functions $<$<CONFIG:Release>:LINKER:--discard-all>)
set_target_properties(lockstep-runtime PROPERTIES EXPORT_NAME runtime
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The main library has all of this one. With these, CMake refuses a program that links both.
set_target_properties(lockstep-runtime PROPERTIES INTERFACE_LOCKSTEP_HAS_COMPILER OFF)
set_target_properties(lockstep-shared PROPERTIES INTERFACE_LOCKSTEP_HAS_COMPILER ON)
set_property(TARGET lockstep-runtime lockstep-shared APPEND PROPERTY COMPATIBLE_INTERFACE_BOOL LOCKSTEP_HAS_COMPILER)
