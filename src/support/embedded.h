// The `.lk` files under src/, which the build puts into the library.
#pragma once

#include <optional>
#include <string_view>

namespace lockstep {

/// The text of the file with this path under src/, such as `maths/exact.lk`.
std::optional<std::string_view> embedded_file(std::string_view path);

}  // namespace lockstep
