find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(lockstep-python NB_SUPPRESS_WARNINGS ${sources})
lockstep_target(lockstep-python)
target_compile_definitions(lockstep-python PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(lockstep-python PRIVATE lockstep)
target_link_options(lockstep-python PRIVATE LINKER:--exclude-libs,ALL)
set(package ${CMAKE_CURRENT_BINARY_DIR}/lockstep)
set_target_properties(lockstep-python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS lockstep-python DESTINATION lockstep)
  install(TARGETS lockstep-cli DESTINATION lockstep/bin)
  install(FILES _lockstep_command.py DESTINATION .)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND [[${CMAKE_CURRENT_SOURCE_DIR}/build_backend/copy-notices]] [[$<TARGET_FILE:lockstep-python>]]
            [[${SKBUILD_METADATA_DIR}/licenses/libraries]])")
  return()
endif()

# The package as a wheel has it, for PYTHONPATH=build/python. With links, an edit needs no build.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} lockstep/[a-z]* lockstep/_[a-z]*
     lockstep/__*.py _*.py)
file(MAKE_DIRECTORY ${package})
foreach(entry ${entries})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${entry} ${CMAKE_CURRENT_BINARY_DIR}/${entry} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${package}/bin SYMBOLIC)

if(LOCKSTEP_BUILD_TESTS)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR})
endif()
