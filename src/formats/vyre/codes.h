// The error codes of Vyre files. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode not_vyre{"F040", ErrorKind::BadInput, "A file that is no Vyre program"};
inline constexpr ErrorCode vyre_version{"F041", ErrorKind::BadInput, "A Vyre file of a format version other than 4, 5 and 6, or a compressed or sealed one"};
inline constexpr ErrorCode vyre_digest{"F042", ErrorKind::BadInput, "A Vyre file whose digest does not match its contents"};
inline constexpr ErrorCode vyre_cut_short{"F043", ErrorKind::BadInput, "A Vyre file that ends early, or has a count larger than the file"};
inline constexpr ErrorCode vyre_malformed{"F044", ErrorKind::BadInput, "A field of a Vyre file that the format does not allow"};
inline constexpr ErrorCode vyre_invalid{"F045", ErrorKind::BadInput, "A Vyre program that breaks a rule of Vyre's validator"};
inline constexpr ErrorCode vyre_unsupported{"F046", ErrorKind::BadInput, "A part of a Vyre program that cannot be carried over"};
inline constexpr ErrorCode vyre_short_input{"F047", ErrorKind::BadInput, "An input with fewer elements than the Vyre program declares"};
// clang-format on

}  // namespace lockstep::codes
