// Lists of paths, as `scan --files-from` takes them.
#pragma once

#include <string>
#include <vector>

namespace lockstep::cli {

/// The paths in a file, or in standard input for `-`. NUL separates them if the list has any, and otherwise
/// each has a line.
std::vector<std::string> read_path_list(const std::string& list);

}  // namespace lockstep::cli
