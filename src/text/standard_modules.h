// The modules under src/std, which every source can import as `std/name`.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lockstep::text {

/// The text of the module with this path, such as `std/vector`.
std::optional<std::string_view> standard_module(std::string_view path);

/// The fix for an import that cannot be read, if its path starts with `std/`.
std::optional<std::string> standard_import_fix(std::string_view path);

/// The path of the module that declares a function of this name.
std::optional<std::string_view> standard_module_with(std::string_view function);

}  // namespace lockstep::text
