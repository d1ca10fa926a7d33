# Settings that every target of the project shares.
function(lockstep_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  # A fused multiply-add on the host would change the bytes that the interpreter defines.
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off -Wall -Wextra -Werror=switch -Wno-missing-field-initializers>)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    COMPILE_WARNING_AS_ERROR ${LOCKSTEP_WARNINGS_AS_ERRORS}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()

# Defines LOCKSTEP_VERSION for these sources alone, so that a new version compiles little again.
function(lockstep_version)
  set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_DEFINITIONS LOCKSTEP_VERSION="${PROJECT_VERSION}")
endfunction()

# Puts the whole library and its parts of LLVM into a shared object, which exports only what `version_script` names.
function(lockstep_link_whole target version_script)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:lockstep>)
  target_link_libraries(${target} PRIVATE lockstep-llvm $<LINK_ONLY:lockstep-dependencies>)
  target_link_options(${target} PRIVATE LINKER:--version-script=${version_script}
                      LINKER:--gc-sections,--as-needed,-Bsymbolic-functions)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${version_script})
endfunction()
