// Switches in the process's environment.
#pragma once

#include <cstdlib>
#include <string_view>

namespace lockstep {

/// Whether the variable is set to anything but `0` or the empty string.
inline bool is_switched_on(const char* name) {
  const char* const value = secure_getenv(name);
  return value != nullptr && *value != '\0' && std::string_view(value) != "0";
}

}  // namespace lockstep
