// The error codes of the kernel language. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode bad_character{"P001", ErrorKind::BadInput, "A character that starts no token, an unknown escape, or a quote or comment that never ends"};
inline constexpr ErrorCode bad_syntax{"P002", ErrorKind::BadInput, "A token that cannot stand where it does"};
inline constexpr ErrorCode bad_literal{"P003", ErrorKind::BadInput, "A number that is malformed, or that does not fit its type"};
inline constexpr ErrorCode unknown_name{"P004", ErrorKind::BadInput, "A name that nothing declares"};
inline constexpr ErrorCode wrong_count{"P005", ErrorKind::BadInput, "Too few or too many arguments, fields, tuple members or table elements"};
inline constexpr ErrorCode not_constant{"P006", ErrorKind::BadInput, "A value that must be known before the kernel runs, and is not"};
inline constexpr ErrorCode recursive_definition{"P007", ErrorKind::BadInput, "A function, constant or type that uses itself"};
inline constexpr ErrorCode missing_return{"P008", ErrorKind::BadInput, "A function that can end without its result"};
inline constexpr ErrorCode bad_generic{"P009", ErrorKind::BadInput, "A generic parameter that is neither given nor implied by the arguments"};
inline constexpr ErrorCode bad_import{"P010", ErrorKind::BadInput, "An import that cannot be read"};
inline constexpr ErrorCode no_such_kernel{"P011", ErrorKind::BadInput, "A source with no kernel, with several and none chosen, or without the chosen one"};
inline constexpr ErrorCode expansion_too_large{"P012", ErrorKind::BadInput, "A source of more than 128 MiB, or calls and constants that nest too deeply or expand too far"};
inline constexpr ErrorCode value_too_large{"P013", ErrorKind::BadInput, "A vector, matrix, array or record with no scalars, with more than 256, or nested more than 16 deep"};
inline constexpr ErrorCode constant_out_of_range{"P014", ErrorKind::BadInput, "A constant index outside a vector, matrix or array value, or a constant step of 0"};
inline constexpr ErrorCode overlapping_arguments{"P015", ErrorKind::BadInput, "An `inout` argument that may be the same place as another argument"};
// clang-format on

}  // namespace lockstep::codes
