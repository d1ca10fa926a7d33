// What a bundle can be compiled for.
#pragma once

#include <functional>

#include "lower/deferred_writes.h"

namespace lockstep::driver {

struct BundleTarget {
  std::string name;
  lower::Spreading spreading;
  std::function<std::vector<std::byte>(const Program&)> compile;
};

/// Each name, or comma list of names, may stand for several targets. None gives the default ones.
std::vector<BundleTarget> find_bundle_targets(std::span<const std::string> names);

}  // namespace lockstep::driver
