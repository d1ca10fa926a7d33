// Reads an array from a file that is open: as text, as `.npy` or as raw elements.
#pragma once

#include <lockstep/arrays.h>

#include "support/input_file.h"

namespace lockstep::formats {

/// How the elements of a binary file get into memory.
struct Loading {
  /// Leave them in the file's own pages where that is possible. They must not be written then, and the caller
  /// takes on what `MappedFile::view_of` asks.
  bool may_view = false;
  u32 threads = 0;  ///< The most that make a copy. 0: as many as the process may run.
};

/// As the public `read_array`, which copies.
LoadedArray read_array(InputFile& file, Type type, Loading loading);

/// Throws if writing the `.npy` or raw array of this name would replace a file of another kind.
void require_replaceable_by_array(const std::string& path);

}  // namespace lockstep::formats
