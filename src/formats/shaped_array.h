// Arrays with axes, and arrays of records, in files.
#pragma once

#include "formats/array_file.h"
#include "ir/signature.h"

namespace lockstep::formats {

struct ShapedFile {
  LoadedArray words;
  /// The extents of a `.npy` file, without those that belong to one element. Other files have none.
  std::optional<std::vector<u64>> extents;
};

/// As `read_array`. A `.npy` file must hold these elements, and any other file is read as words.
ShapedFile read_shaped_array(InputFile& file, const ElementType& element, Type word, Loading loading);

}  // namespace lockstep::formats
