// The ways in which a whole program is compiled. All must give the interpreter's results for it as written.
#pragma once

#include <lockstep/device.h>

namespace lockstep::conform {

struct Variant {
  std::string_view name;  ///< Saved with failures, so it never changes.
  /// May not depend on the device, or digests would.
  bool (*applies)(const Program& program);
  Kernel (*load)(const Device& device, const Program& program);
};

/// The first is the program as written.
std::span<const Variant> variants();

}  // namespace lockstep::conform
