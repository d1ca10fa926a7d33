#include "conform/checks/variants.h"

#include "runtime/forced_split.h"

namespace lockstep::conform {

std::span<const Variant> variants() {
  static constexpr std::array all = {
      Variant{"as-written", [](const Program&) { return true; },
              [](const Device& device, const Program& program) { return device.load(program); }},
      Variant{"grid-split", [](const Program& program) { return program.has_grid_barrier(); },
              runtime::load_split},
  };
  return all;
}

}  // namespace lockstep::conform
