option(LOCKSTEP_STATIC_CXX_LIBRARIES "Link libstdc++ and fmt into the Python module, for older systems" OFF)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The module holds the command too. So a wheel has one copy of LLVM, and no C++ object or exception crosses from
# one file to another, which a static libstdc++ would not survive.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(lockstep-python STABLE_ABI NB_SUPPRESS_WARNINGS ${sources})
lockstep_target(lockstep-python)
lockstep_link_whole(lockstep-python ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
lockstep_version(src/module.cpp)
target_include_directories(lockstep-python PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(lockstep-python PRIVATE lockstep-command)
set(package ${CMAKE_CURRENT_BINARY_DIR}/lockstep)
set_target_properties(lockstep-python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

if(LOCKSTEP_STATIC_CXX_LIBRARIES)
  add_library(lockstep-fmt OBJECT build_backend/static_fmt.cpp)
  lockstep_target(lockstep-fmt)
  set_target_properties(lockstep-fmt PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(lockstep-fmt PRIVATE fmt::fmt)
  target_link_libraries(lockstep-python PRIVATE lockstep-fmt)
  target_link_options(lockstep-python PRIVATE -static-libstdc++)
endif()

if(SKBUILD)
  install(TARGETS lockstep-python DESTINATION lockstep)
  install(FILES _lockstep_command.py DESTINATION .)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND [[${Python_EXECUTABLE}]] [[${CMAKE_CURRENT_SOURCE_DIR}/build_backend/copy_notices.py]]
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

if(LOCKSTEP_BUILD_TESTS)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR})
endif()
