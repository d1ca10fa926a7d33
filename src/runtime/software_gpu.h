// A driver may imitate a GPU on the CPU. It then pays in full for each invocation, even one with nothing to
// do.
#pragma once

#include <lockstep/backend.h>

namespace lockstep::runtime {

/// Stands in the description of such a device.
inline constexpr std::string_view software_label = ", software";

inline bool is_software_gpu(const Traits& traits) {
  return traits.kind == DeviceKind::Gpu && traits.description.find(software_label) != std::string::npos;
}

}  // namespace lockstep::runtime
