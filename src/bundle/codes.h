// The error codes of bundles. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode bad_bundle{"F050", ErrorKind::BadInput, "A file that is no bundle, or a bundle that is damaged or cut short"};
inline constexpr ErrorCode later_bundle{"F051", ErrorKind::BadInput, "A bundle of a later release"};
inline constexpr ErrorCode bad_kernel_name{"R017", ErrorKind::BadInput, "A kernel name that a bundle lacks, or would have twice"};
inline constexpr ErrorCode unknown_target{"R018", ErrorKind::BadInput, "A target that no bundle can be compiled for"};
inline constexpr ErrorCode bad_c_call{"R019", ErrorKind::BadInput, "A null pointer or an unknown type that is passed to the C API"};
inline constexpr ErrorCode no_code_for_device{"D007", ErrorKind::Device, "A bundle that has no code for the device"};
// clang-format on

}  // namespace lockstep::codes
