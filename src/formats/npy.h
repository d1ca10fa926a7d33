// The header of NumPy's `.npy` format, versions 1 to 3.
#pragma once

#include <lockstep/types.h>

#include <string>

namespace lockstep::formats {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyLayout {
  std::size_t data_offset = 0;
  bool is_big_endian = false;
};

/// Throws unless `file` is a whole array of this type, in C order. `path` names it in errors.
NpyLayout check_npy(std::string_view file, Type type, const std::string& path);

/// What stands before the little-endian elements of a one-dimensional array.
std::string npy_header(Type type, u64 length);

}  // namespace lockstep::formats
