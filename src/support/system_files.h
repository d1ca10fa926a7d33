// The numbers that Linux publishes under /proc and /sys.
#pragma once

#include <lockstep/types.h>

namespace lockstep {

/// The number that follows `label` in the file, or that starts it. Nothing if the file, the label or the
/// number is absent.
std::optional<u64> system_number(const char* path, std::string_view label = "");

}  // namespace lockstep
