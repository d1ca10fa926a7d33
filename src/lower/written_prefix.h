// Finds the elements of `out` and `scratch` buffers that a launch writes before anything can read them, so
// that back ends zero only the rest. The stores are found once (`lower/sure_stores.h`) and kept with the
// compiled code. At each launch the host puts in the sizes, and sees how far the indices count without a gap.
#pragma once

#include <lockstep/backend.h>

#include "lower/sure_stores.h"

namespace lockstep::lower {

class WrittenPrefixes {
 public:
  WrittenPrefixes() = default;
  explicit WrittenPrefixes(const Program& program);

  void append_to(std::vector<std::byte>& code) const;
  /// Reads what `append_to` wrote, and removes it from the end of `code`.
  static WrittenPrefixes take_from(std::span<const std::byte>& code);

  /// The part of a zeroed parameter's buffer that this launch may leave unwritten. Allocates nothing.
  backend::Range to_zero(u32 parameter, const backend::Launch& launch) const;

 private:
  Extent workgroup_;
  StoresOfLaunch sure_;
};

}  // namespace lockstep::lower
