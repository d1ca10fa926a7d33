// The error codes of sizes, files and host memory. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode size_arithmetic{"S001", ErrorKind::BadInput, "A size that overflows, or that is divided by zero"};
inline constexpr ErrorCode wrong_byte_count{"S002", ErrorKind::BadInput, "Bytes that do not make the expected number of whole elements"};
inline constexpr ErrorCode unreadable_file{"S003", ErrorKind::BadInput, "A file that cannot be read"};
inline constexpr ErrorCode unwritable_file{"S004", ErrorKind::BadInput, "A file that cannot be written"};
inline constexpr ErrorCode out_of_host_memory{"S005", ErrorKind::BadInput, "More memory than the host has free"};
inline constexpr ErrorCode changed_file{"S006", ErrorKind::BadInput, "A file that changed while it was being read"};
inline constexpr ErrorCode protected_file{"S007", ErrorKind::BadInput, "An output that would replace an input, or a file of another kind"};
// clang-format on

}  // namespace lockstep::codes
