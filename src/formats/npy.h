// The header of NumPy's `.npy` format, versions 1 to 3.
#pragma once

#include <vector>

#include "ir/signature.h"
#include "support/input_file.h"

namespace lockstep::formats {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyLayout {
  u64 data_offset = 0;
  u64 data_bytes = 0;
  bool is_big_endian = false;
  /// The axes longer than 1 of an array in Fortran order. Empty if the elements are in C order.
  std::vector<u64> fortran_shape;
  std::vector<u64> shape;
};

/// Throws unless the file begins as an array of the items of this element. The header stays to be read.
NpyLayout read_npy_header(InputFile& input, const ElementType& element);

/// Throws unless a file of this size is the whole array and no more.
void check_npy_size(const NpyLayout& layout, u64 file_bytes, const std::string& path);

/// What stands before the little-endian elements of a one-dimensional array.
std::string npy_header(Type type, u64 length);
/// The same, for an array of the element's items. `shape` includes the element's own axes.
std::string npy_header(const ElementType& element, std::span<const u64> shape);

}  // namespace lockstep::formats
