// The functions that need the text of symbols, or that number new symbols and records.
#pragma once

#include <set>

#include "library/datalog/core.h"
#include "library/datalog/engine/patterns.h"

namespace lockstep::datalog {

class HostFunctions {
 public:
  explicit HostFunctions(Values& values) : values_(values) {}

  /// Replaces the operands at the start of each frame by the result, and drops the frames that have none. New
  /// values are numbered in the order of their operands, so the order of the frames does not matter.
  Tuples apply(const Operation& operation, const Tuples& frames, u32 width);

  const std::set<std::string>& warnings() const { return warnings_; }

 private:
  using Operands = std::span<const u64>;

  /// With `may_add` false, it also gives nothing for a value that is new.
  std::optional<u64> make(const Operation& operation, Operands operands, bool may_add);
  std::optional<u64> evaluate(const Operation& operation, Operands operands);
  std::optional<u64> convert(Kind kind, std::string_view text);
  std::optional<bool> matches(u64 pattern, u64 text);
  void warn(std::string message);

  Values& values_;
  std::map<u64, Pattern> patterns_;
  std::set<std::string> warnings_;
  std::string text_;
};

}  // namespace lockstep::datalog
