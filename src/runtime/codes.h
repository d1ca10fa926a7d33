// The error codes of arguments, buffers and devices. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode missing_argument{"R001", ErrorKind::BadInput, "A parameter without an argument"};
inline constexpr ErrorCode surplus_argument{"R002", ErrorKind::BadInput, "An argument that no parameter takes, or that is given twice"};
inline constexpr ErrorCode wrong_argument_type{"R003", ErrorKind::BadInput, "An argument, buffer or result of the wrong type"};
inline constexpr ErrorCode wrong_buffer_length{"R004", ErrorKind::BadInput, "A buffer or array of the wrong length"};
inline constexpr ErrorCode foreign_handle{"R005", ErrorKind::BadInput, "A buffer or kernel of another device"};
inline constexpr ErrorCode bound_twice{"R006", ErrorKind::BadInput, "Memory that is written, and bound twice"};
inline constexpr ErrorCode bad_slice{"R007", ErrorKind::BadInput, "A slice outside its buffer, or elements that are not aligned"};
inline constexpr ErrorCode read_only_buffer{"R008", ErrorKind::BadInput, "A write to a cached table"};
inline constexpr ErrorCode bad_fixpoint{"R009", ErrorKind::BadInput, "A fixpoint whose flag or feedback names no suitable parameter, or that has nothing to watch"};
inline constexpr ErrorCode no_such_result{"R010", ErrorKind::BadInput, "A result that the run did not return"};
inline constexpr ErrorCode unknown_device{"R011", ErrorKind::BadInput, "A device name that no back end has"};
inline constexpr ErrorCode bad_registration{"R012", ErrorKind::BadInput, "A back end that is null, or whose name is taken or malformed"};
inline constexpr ErrorCode no_launcher{"R013", ErrorKind::BadInput, "A launcher that is null"};
inline constexpr ErrorCode wrong_shape{"R014", ErrorKind::BadInput, "An array whose axes, extents or strides do not suit its parameter or its memory"};
inline constexpr ErrorCode needs_the_host{"R015", ErrorKind::BadInput, "A call that is recorded or captured, and that needs the host's help while it runs"};
inline constexpr ErrorCode unplanned_argument{"R016", ErrorKind::BadInput, "An extent or a number that a bundled Python kernel was not compiled for"};
inline constexpr ErrorCode bad_index{"T003", ErrorKind::Finding, "An index outside its array, in a kernel that checks its indices"};
inline constexpr ErrorCode failed_assertion{"T004", ErrorKind::Finding, "An `assert` whose condition is false"};
inline constexpr ErrorCode device_unavailable{"D001", ErrorKind::Device, "A device that is absent or cannot start"};
inline constexpr ErrorCode device_failed{"D002", ErrorKind::Device, "A device or its driver reported a failure"};
inline constexpr ErrorCode out_of_device_memory{"D003", ErrorKind::BadInput, "More memory than the device has free"};
inline constexpr ErrorCode wrong_results{"D004", ErrorKind::Device, "A back end returned the wrong number or length of results"};
inline constexpr ErrorCode unsupported_by_device{"D005", ErrorKind::Device, "A program or request that the device refuses, as it cannot keep the promise"};
inline constexpr ErrorCode lost_in_fork{"D006", ErrorKind::Device, "A device or submission that did not survive `fork`"};
// clang-format on

}  // namespace lockstep::codes
