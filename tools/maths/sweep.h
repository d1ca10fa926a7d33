// Compares a function's results on some devices with the oracle's, over all f32 or an even sample of them.
#pragma once

#include <lockstep/device.h>

#include "oracle.h"

namespace lockstep::maths {

/// All as bits.
struct Mistake {
  u32 input;
  u32 result;
  u32 expected;

  friend auto operator<=>(const Mistake&, const Mistake&) = default;
};

struct Verdict {
  static constexpr std::size_t most_listed = 100;

  u64 checked = 0;
  u64 wrong = 0;
  std::vector<Mistake> mistakes;  ///< Sorted. All of them, up to `most_listed`.
};

struct SweepResult {
  std::vector<Verdict> verdicts;  ///< For each device.
  u64 near_ties = 0;              ///< The inputs that MPFR settled.
  std::vector<u32> hardest;       ///< Sorted bits: see `hard_distance`.
};

/// The devices of one thread.
using Worker = std::vector<Device>;

/// Runs `call`, an expression in `x`, on every `step`th magnitude with both signs. All workers list the
/// same devices, and those share one pass of the oracle.
SweepResult sweep(const Oracle& function, std::string_view call, std::span<const Worker> workers, u32 step);

}  // namespace lockstep::maths
