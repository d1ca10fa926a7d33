// The error codes of the command line. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode bad_usage{"U001", ErrorKind::BadInput, "An unknown command or option, or one that is missing"};
inline constexpr ErrorCode bad_option_value{"U002", ErrorKind::BadInput, "An option with a value that it does not take"};
inline constexpr ErrorCode missing_value{"U003", ErrorKind::BadInput, "An input of the kernel with no `NAME=VALUE`"};
inline constexpr ErrorCode surplus_value{"U004", ErrorKind::BadInput, "A `NAME=VALUE` that is malformed, repeated, or for no input of the kernel"};
inline constexpr ErrorCode not_one_number{"U005", ErrorKind::BadInput, "Several numbers, or none, for a scalar parameter"};
inline constexpr ErrorCode output_failed{"U006", ErrorKind::BadInput, "Standard output that cannot be written"};
inline constexpr ErrorCode host_memory_exhausted{"U007", ErrorKind::BadInput, "A job that needs more memory than the process can get"};
inline constexpr ErrorCode bad_result_name{"U008", ErrorKind::BadInput, "A result whose name cannot be a file's, with `--out`"};
inline constexpr ErrorCode unreadable_input{"U020", ErrorKind::BadInput, "A file or folder that `scan` cannot read"};
inline constexpr ErrorCode no_file_selected{"U021", ErrorKind::BadInput, "Paths, globs or a list that give `scan` no file"};
// clang-format on

}  // namespace lockstep::codes
