# Finds LLVM 19 by its files. Its CMake package would define targets and variables under the same names as that of
# any other LLVM in a user's project.
#
#   lockstep-llvm          the parts that Lockstep uses, as archives
#   lockstep-llvm-shared   all of LLVM, with which a test links sooner
option(LOCKSTEP_STATIC_LLVM "Link LLVM's archives, and not its shared library" ON)
set(LOCKSTEP_CPU_TARGETS X86 AArch64 CACHE STRING "The processors to compile kernels for; the host's must be one")

function(lockstep_is_llvm_19 verdict folder)
  file(STRINGS ${folder}/llvm/Config/llvm-config.h version REGEX "define LLVM_VERSION_MAJOR 19$")
  if(NOT version)
    set(${verdict} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_path(LOCKSTEP_LLVM_INCLUDE_DIR llvm/Config/llvm-config.h VALIDATOR lockstep_is_llvm_19 REQUIRED
          HINTS ${LOCKSTEP_LLVM_ROOT}/include ${LLVM_DIR}/../../../include
          PATHS /usr/lib/llvm-19/include /usr/lib64/llvm19/include)
cmake_path(GET LOCKSTEP_LLVM_INCLUDE_DIR PARENT_PATH llvm_root)
file(READ ${LOCKSTEP_LLVM_INCLUDE_DIR}/llvm/Config/llvm-config.h llvm_config)
string(REGEX MATCH "LLVM_VERSION_STRING \"([^\"]+)" _ "${llvm_config}")
set(LOCKSTEP_LLVM_VERSION ${CMAKE_MATCH_1})

# A project that has LLVM may have given it to all of its folders, where it would come before this one.
get_directory_property(inherited INCLUDE_DIRECTORIES)
foreach(folder IN LISTS inherited)
  if(EXISTS ${folder}/llvm-c)
    list(REMOVE_ITEM inherited ${folder})
  endif()
endforeach()
set_property(DIRECTORY PROPERTY INCLUDE_DIRECTORIES ${inherited})
get_directory_property(inherited LINK_LIBRARIES)
list(FILTER inherited EXCLUDE REGEX "LLVM[^/]*$")
set_property(DIRECTORY PROPERTY LINK_LIBRARIES ${inherited})

function(lockstep_find_llvm_file result name)
  unset(found)
  find_file(found ${name} PATHS ${llvm_root}/lib ${llvm_root}/lib64 NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

set(llvm_parts
    AggressiveInstCombine Analysis AsmParser AsmPrinter BinaryFormat BitReader BitstreamReader BitWriter CFGuard
    CodeGen CodeGenTypes Core Coroutines DebugInfoBTF DebugInfoCodeView DebugInfoDWARF DebugInfoMSF DebugInfoPDB
    Demangle FrontendOffloading FrontendOpenMP GlobalISel HipStdPar InstCombine Instrumentation ipo IRPrinter
    IRReader Linker MC MCDisassembler MCParser ObjCARCOpts Object Passes ProfileData Remarks ScalarOpts SelectionDAG
    Support Symbolize Target TargetParser TextAPI TransformUtils Vectorize)
foreach(target NVPTX ${LOCKSTEP_CPU_TARGETS})
  list(APPEND llvm_parts ${target}CodeGen ${target}Desc ${target}Info)
endforeach()
if(AArch64 IN_LIST LOCKSTEP_CPU_TARGETS)
  list(APPEND llvm_parts AArch64Utils)
endif()

list(TRANSFORM LOCKSTEP_CPU_TARGETS TOUPPER OUTPUT_VARIABLE llvm_definitions)
list(TRANSFORM llvm_definitions PREPEND LOCKSTEP_LLVM_)
set_source_files_properties(src/backends/llvm/target.cpp PROPERTIES COMPILE_DEFINITIONS "${llvm_definitions}")

add_library(lockstep-llvm INTERFACE)
add_library(lockstep-llvm-shared INTERFACE)
lockstep_find_llvm_file(whole_llvm libLLVM.so.19.1)
if(whole_llvm)
  target_link_libraries(lockstep-llvm-shared INTERFACE ${whole_llvm})
elseif(LOCKSTEP_STATIC_LLVM)
  target_link_libraries(lockstep-llvm-shared INTERFACE lockstep-llvm)
else()
  message(FATAL_ERROR "The LLVM in ${llvm_root} has no shared library. Turn LOCKSTEP_STATIC_LLVM on.")
endif()

if(NOT LOCKSTEP_STATIC_LLVM)
  target_link_libraries(lockstep-llvm INTERFACE ${whole_llvm})
  return()
endif()

set(llvm_archives "")
foreach(part IN LISTS llvm_parts)
  lockstep_find_llvm_file(archive libLLVM${part}.a)
  if(NOT archive)
    message(FATAL_ERROR "The LLVM in ${llvm_root} has no libLLVM${part}.a. Install its static libraries, take a "
                        "target that it lacks out of LOCKSTEP_CPU_TARGETS, or turn LOCKSTEP_STATIC_LLVM off.")
  endif()
  list(APPEND llvm_archives ${archive})
endforeach()
target_link_libraries(lockstep-llvm INTERFACE "$<LINK_GROUP:RESCAN,${llvm_archives}>" ZLIB::ZLIB)
if(llvm_config MATCHES "define LLVM_ENABLE_ZSTD 1")
  find_library(LOCKSTEP_ZSTD_LIBRARY NAMES zstd libzstd.so.1 REQUIRED)
  target_link_libraries(lockstep-llvm INTERFACE ${LOCKSTEP_ZSTD_LIBRARY})
endif()
