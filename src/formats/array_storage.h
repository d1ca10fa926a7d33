// What a `LoadedArray` keeps its elements in.
#pragma once

#include <lockstep/arrays.h>

#include <variant>

#include "formats/pages.h"
#include "support/files.h"

namespace lockstep::formats {

struct ArrayStorage {
  std::variant<MappedFile, Pages> memory;

  /// The array whose elements start `offset` bytes into the memory.
  LoadedArray into_array(Type type, std::size_t offset = 0) &&;
};

}  // namespace lockstep::formats
