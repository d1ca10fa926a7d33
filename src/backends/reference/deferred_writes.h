// What `accumulate` and `append` mean. The interpreter collects them here, and applies them when the launch
// ends. Sums are integers of any length, and share nothing with the planes that other devices use.
#pragma once

#include <map>
#include <unordered_map>

#include "backends/reference/interpreter.h"

namespace lockstep::reference {

class DeferredWrites {
 public:
  explicit DeferredWrites(const Job& job) : job_(job) {}

  /// `type` is that of the value, whose first word in the buffer is `index`.
  void accumulate(Op op, SymbolId buffer, Type type, u64 index, u64 value);
  /// `invocation` counts through the launch, x fastest.
  void append(SymbolId list, u64 invocation, u64 value);

  void apply();

 private:
  /// All that one element has been given.
  struct Total {
    std::map<u32, __int128> significands;  ///< Of a float sum: their sum for each biased exponent.
    /// Of a float sum, the sum of the infinities and NaNs. Otherwise the outcome so far.
    std::optional<u64> combined;
  };

  struct Channel {
    Op op;
    std::unordered_map<u64, Total> totals;
  };

  static void add(Total& total, Op op, Type type, u64 value);

  const Job& job_;
  std::map<std::pair<SymbolId, Type>, Channel> channels_;
  std::map<SymbolId, std::vector<std::pair<u64, u64>>> appended_;  ///< Invocations and their values.
};

}  // namespace lockstep::reference
