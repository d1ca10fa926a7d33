// The fixes for a name that nothing declares. A similar name often means something else, as `rsqrt` and
// `sqrt` do, so a built-in one is offered only where it is known to mean the same.
#pragma once

#include <optional>
#include <span>
#include <string>

namespace lockstep::text {

/// Also the fix for `**`.
inline constexpr std::string_view power_fix =
    "there is no power function: multiply, as in `(x * x * x)`, or use `sqrt(x)`, `exp(y)` or `exp2(y)` "
    "where "
    "that is "
    "the power that you mean. Compute any other on the host.";

/// For a name from C, CUDA or a shading language.
std::optional<std::string> foreign_function_fix(std::string_view name);
std::optional<std::string> foreign_value_fix(std::string_view name);
std::optional<std::string> foreign_type_fix(std::string_view name);

/// For a slip in typing one of `builtins`: in letter case or underscores, two letters swapped, or one left
/// out of a long name.
std::optional<std::string> slip_fix(std::string_view name, std::span<const std::string_view> builtins);

}  // namespace lockstep::text
