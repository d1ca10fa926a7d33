// A function's results on a device, and their distance from MPFR's.
#pragma once

#include <lockstep/device.h>

#include "samples.h"

namespace lockstep::maths {

/// Each result as an f64, which holds an f32 exactly. For `frexp`, all the exponents follow all the
/// fractions.
std::vector<f64> results_on(const Device& device, const Function& function, Type type,
                            std::span<const Arguments> arguments);

struct WorstError {
  /// In units of the true result's last place. It is infinite for a wrong sign, NaN or infinity, and for any
  /// mistake of a function that is exact.
  double units = 0;
  Arguments arguments;
  f64 result = 0;

  std::string text() const;
};

WorstError worst_error(const Function& function, Type type, std::span<const Arguments> arguments,
                       std::span<const f64> results);

}  // namespace lockstep::maths
