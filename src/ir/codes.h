// The error codes of programs. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode divergent_barrier{"V010", ErrorKind::BadInput, "A barrier that only some invocations of its scope may reach"};
inline constexpr ErrorCode too_many_statements{"V019", ErrorKind::BadInput, "More than 100,000 statements after inlining"};
inline constexpr ErrorCode expression_too_deep{"V033", ErrorKind::BadInput, "An expression more than 1,024 deep"};
inline constexpr ErrorCode trapped{"T001", ErrorKind::Finding, "The kernel reached a `trap`"};
// clang-format on

}  // namespace lockstep::codes
