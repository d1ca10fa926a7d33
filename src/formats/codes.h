// The error codes of file formats. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode bad_number{"F001", ErrorKind::BadInput, "Text that is no number of the type asked for"};
inline constexpr ErrorCode number_out_of_range{"F002", ErrorKind::BadInput, "A number that its type cannot hold"};
inline constexpr ErrorCode ambiguous_number{"F003", ErrorKind::BadInput, "A number that can be read in two ways, as with a decimal comma or a thousands separator"};
inline constexpr ErrorCode missing_number{"F004", ErrorKind::BadInput, "An empty field among numbers"};
inline constexpr ErrorCode not_text{"F005", ErrorKind::BadInput, "A binary or UTF-16 file where numbers as text were expected"};
inline constexpr ErrorCode bad_npy{"F006", ErrorKind::BadInput, "A `.npy` file that is damaged, cut short or of an unknown version"};
inline constexpr ErrorCode wrong_element_type{"F007", ErrorKind::BadInput, "An array whose elements have another type than the one asked for"};
inline constexpr ErrorCode partial_element{"F009", ErrorKind::BadInput, "A raw file whose length is no multiple of the element size"};
inline constexpr ErrorCode array_too_long{"F010", ErrorKind::BadInput, "An array of 2^32 elements or more"};
inline constexpr ErrorCode unknown_array_format{"F011", ErrorKind::BadInput, "An array to be written to a file that is not `.npy`, `.bin` or `.raw`"};
// clang-format on

}  // namespace lockstep::codes
