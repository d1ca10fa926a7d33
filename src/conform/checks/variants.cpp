#include "conform/checks/variants.h"

namespace lockstep::conform {

std::span<const Variant> variants() {
  static constexpr std::array all = {
      Variant{"as-written", [](const Program&) { return true; },
              [](const Device& device, const Program& program) { return device.load(program); }},
  };
  return all;
}

}  // namespace lockstep::conform
