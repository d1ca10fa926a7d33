// The error codes of the conformance suite. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode bad_spec{"C001", ErrorKind::BadInput, "A spec or chain that contradicts itself, or whose id is taken"};
inline constexpr ErrorCode bad_case{"C002", ErrorKind::BadInput, "A case whose inputs do not fit its spec's signature"};
inline constexpr ErrorCode bad_suite_options{"C003", ErrorKind::BadInput, "Options of the conformance suite that make no sense"};
inline constexpr ErrorCode bad_saved_case{"C004", ErrorKind::BadInput, "A saved failure that cannot be replayed"};
inline constexpr ErrorCode stray_write{"C005", ErrorKind::Finding, "The device changed memory that the kernel may not write"};
// clang-format on

}  // namespace lockstep::codes
