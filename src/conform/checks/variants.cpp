#include "conform/checks/variants.h"

#include <lockstep/optimizer.h>

#include "runtime/forced_split.h"

namespace lockstep::conform {
namespace {

/// The passes run on the interpreter, so that a wrong device cannot change the program that it is given.
Kernel load_optimized(const Device& device, const Program& program) {
  thread_local Optimizer optimizer(open_device("reference", {.threads = 1}));
  return device.load(optimizer.run(program).program);
}

}  // namespace

std::span<const Variant> variants() {
  static constexpr std::array all = {
      Variant{"as-written", [](const Program&) { return true; },
              [](const Device& device, const Program& program) { return device.load(program); }},
      Variant{"grid-split", [](const Program& program) { return program.has_grid_barrier(); },
              runtime::load_split},
      Variant{"optimized", [](const Program&) { return true; }, load_optimized},
  };
  return all;
}

}  // namespace lockstep::conform
