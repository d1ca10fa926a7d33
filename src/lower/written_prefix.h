// Finds the elements of `out` and `scratch` buffers that a launch writes before anything can read them, so
// that back ends zero only the rest. The analysis needs SSA form, so its result is kept with the compiled
// code, and a kernel from the cache loads without it.
#pragma once

#include <lockstep/backend.h>

namespace lockstep::lower {

class WrittenPrefixes {
 public:
  explicit WrittenPrefixes(const Program& program);

  void append_to(std::vector<std::byte>& code) const;
  /// Reads what `append_to` wrote, and removes it from the end of `code`.
  static WrittenPrefixes take_from(std::span<const std::byte>& code);

  /// The part of a zeroed parameter's buffer that this launch may leave unwritten. Allocates nothing.
  backend::Range to_zero(u32 parameter, const backend::Launch& launch) const;

  /// A store to `gid.x`, or to `gid.y * pitch + gid.x`, by every invocation whose ids are below the limits.
  /// The pitch and the limits are `Const`, `Scalar` or `Len` rows.
  struct Pattern {
    std::optional<Row> pitch;
    std::array<std::vector<Row>, 2> limits;
  };

 private:
  WrittenPrefixes() = default;

  Extent workgroup_;
  std::vector<std::optional<Pattern>> patterns_;
};

}  // namespace lockstep::lower
