find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(LibXml2 REQUIRED)
find_library(LOCKSTEP_CGRAPH_LIBRARY cgraph REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/Llvm.cmake)

# Of these only the headers are used.
find_package(nlohmann_json REQUIRED)
find_path(LOCKSTEP_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(LOCKSTEP_TOML_INCLUDE_DIR toml++/toml.h REQUIRED)

# What the library's objects link, apart from LLVM.
add_library(lockstep-dependencies INTERFACE)
target_link_libraries(lockstep-dependencies INTERFACE fmt::fmt Threads::Threads ZLIB::ZLIB ${CMAKE_DL_LIBS}
                      ${LOCKSTEP_CGRAPH_LIBRARY} $<LINK_ONLY:LibXml2::LibXml2>)
