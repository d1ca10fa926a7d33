// Says how the records of a `.npy` file differ from those that a kernel takes.
#pragma once

#include <string>
#include <string_view>

namespace lockstep::formats {

/// A message that names the first field that differs. Both are lists of fields, as a header's `descr` is.
std::string record_difference(std::string_view given, std::string_view wanted);

}  // namespace lockstep::formats
