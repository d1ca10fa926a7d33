// Reads an array from a file that is open: as text, as `.npy` or as raw elements.
#pragma once

#include <lockstep/arrays.h>

#include "support/input_file.h"

namespace lockstep::formats {

/// With `View`, the elements of a binary file stay in the file's own pages where they can. They must not be
/// written, and the caller takes on what `MappedFile::view_of` asks.
enum class Holding : u8 { Copy, View };

/// As the public `read_array`, which copies.
LoadedArray read_array(InputFile& file, Type type, Holding holding);

/// Throws if writing the `.npy` or raw array of this name would replace a file of another kind.
void require_replaceable_by_array(const std::string& path);

}  // namespace lockstep::formats
