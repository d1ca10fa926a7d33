// The interpreter as `run --verify` uses it: it may be thousands of times slower than the device, so a
// terminal sees how far it is, and it gives up on a kernel that ends only on the device.
#pragma once

#include <lockstep/device.h>

#include "cli/command.h"

namespace lockstep::cli {

/// `seconds` is how long the launch took on `checked`.
Device open_verifier(const Options& options, const Traits& checked, f64 seconds);

}  // namespace lockstep::cli
