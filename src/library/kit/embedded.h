// Lockstep's own libraries, whose `.lk` files the build embeds.
#pragma once

#include <lockstep/kit.h>

#include "support/embedded.h"

namespace lockstep::kit {

/// `folder` is under src/.
inline Library embedded_library(std::string folder, std::vector<NamedConstant> constants) {
  const auto read_file = [](const std::string& path) {
    return std::optional<std::string>(embedded_file(path));
  };
  return {.folder = std::move(folder), .constants = std::move(constants), .read_file = read_file};
}

}  // namespace lockstep::kit
