// The checks on opening a device. Vulkan lets a driver flush subnormals, misround `/` and `sqrt`, and split
// `fma`, and one driver ends long loops early. Code for a flaw is left out only where these show none.
#pragma once

#include <lockstep/backend.h>

#include "backends/vulkan/profile.h"

namespace lockstep::vulkan {

struct Findings {
  lower::FloatUnit floats;
  bool cuts_loops = true;
  bool folds_zeros = true;
};

Profile with_findings(Profile profile, const Findings& findings);

/// Whether code that was compiled for `assumed` is right on a device.
bool suits(const Profile& assumed, const Profile& device);

using ProbeInputs = std::vector<std::vector<std::byte>>;

/// Runs a kernel of `probes.lk`, compiled as if the device had no flaws, and gives its last parameter. Each
/// of the others is an `in` buffer. Throws `Error` if the device refuses it.
using ProbeRunner = std::function<std::vector<std::byte>(std::string_view kernel, const ProbeInputs&)>;

/// Throws `Error` for a device that gets even ordinary sums and products wrong.
Findings probe(const ProbeRunner& run);

}  // namespace lockstep::vulkan
