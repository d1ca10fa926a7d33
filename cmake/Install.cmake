# `cmake --install`, after which `find_package(Lockstep)` gives the target Lockstep::lockstep.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Lockstep)

install(TARGETS lockstep-shared EXPORT LockstepTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET lockstep-runtime)
  install(TARGETS lockstep-runtime EXPORT LockstepTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endif()
install(DIRECTORY include/lockstep TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(TARGET lockstep-cli)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET lockstep-cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/${to_libraries})
  # To leave room for that path, CMake would end the built command's with an empty entry, which is the current folder.
  set_target_properties(lockstep-cli PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  set_target_properties(lockstep-shared PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/${to_libraries})
  install(TARGETS lockstep-cli)
endif()

install(EXPORT LockstepTargets NAMESPACE Lockstep:: DESTINATION ${package_dir})
configure_package_config_file(cmake/LockstepConfig.cmake.in LockstepConfig.cmake INSTALL_DESTINATION ${package_dir})
# A program that was written for an earlier release still builds.
write_basic_package_version_file(LockstepConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/LockstepConfig.cmake ${PROJECT_BINARY_DIR}/LockstepConfigVersion.cmake
        DESTINATION ${package_dir})
