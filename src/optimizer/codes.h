// The error codes of the optimizer. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode unconverged_search{"O001", ErrorKind::Device, "A search for live code that did not converge"};
inline constexpr ErrorCode inconsistent_passes{"O002", ErrorKind::Device, "Results of the optimizer's passes that contradict each other"};
// clang-format on

}  // namespace lockstep::codes
