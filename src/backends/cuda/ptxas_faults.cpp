#include "backends/cuda/ptxas_faults.h"

#include <fmt/core.h>

namespace lockstep::cuda {
namespace {

/// The text from the next `%` of the line to the end of that register's name, which is then passed.
std::string_view take_register(std::string_view& line) {
  line.remove_prefix(line.find('%'));
  const std::string_view name = line.substr(0, line.find_first_of(",};"));
  line.remove_prefix(name.size());
  return name;
}

// ptxas 13.0 takes `abs(x) < 0` for false, though the least integer is its own magnitude.
std::string magnitude_by_maximum(std::string_view line) {
  const std::string_view type = line.substr(line.find('.'), 4);
  const std::string_view result = take_register(line);
  return fmt::format("\t{{ .reg {0} negated; neg{0} negated, {2}; max{0} {1}, {2}, negated; }}\n", type,
                     result, take_register(line));
}

// ptxas 13.0 to 13.5 unpack the lower half in place of the upper if the register was loaded from fewer bytes.
std::string upper_half_by_shift(std::string_view line) {
  const std::string_view result = take_register(line);
  return fmt::format("\t{{ .reg .b32 upper; shr.u32 upper, {1}, 16; cvt.u16.u32 {0}, upper; }}\n", result,
                     take_register(line));
}

}  // namespace

std::string avoid_ptxas_faults(std::string_view ptx) {
  std::string safe;
  while (!ptx.empty()) {
    const std::string_view line = ptx.substr(0, std::min(ptx.find('\n'), ptx.size() - 1) + 1);
    ptx.remove_prefix(line.size());
    if (line.starts_with("\tabs.s")) {
      safe += magnitude_by_maximum(line);
    } else if (line.starts_with("\t{ .reg .b16 tmp; mov.b32 {tmp, ")) {
      safe += upper_half_by_shift(line);
    } else {
      safe += line;
    }
  }
  return safe;
}

}  // namespace lockstep::cuda
