// Runs a launch again in other orders, and compares the results.
#pragma once

#include <lockstep/check.h>

#include "conform/checker/races.h"

namespace lockstep::checker {

/// Where a row stands, and the `gid` of the invocation that ran it.
Finding::Site site_of(const reference::Job& job, const Touch& touch);

class OrderChecker {
 public:
  /// Call this before the launch has run, so that it can keep the `inout` buffers.
  explicit OrderChecker(const reference::Job& job);

  /// Takes what the buffers now hold, after a forward run of this many steps, as the results to compare with.
  void expect_current_results(u64 steps);

  void try_other_schedules(u64 seed);
  /// For `threads(resident)`.
  void try_other_grids();

  /// At most one for each result, and one for a run that failed.
  std::vector<Finding> findings();

 private:
  struct Difference {
    std::string circumstance;
    u64 index;
    u64 bits;
    u64 count;
    bool is_length = false;  ///< `bits` is the number of elements that were appended to a list.
  };

  std::span<std::byte> bytes_of(SymbolId parameter) const;
  /// For a list, what was appended to it.
  std::span<const std::byte> result_of(SymbolId parameter) const;
  std::vector<std::byte> copy_of(SymbolId parameter) const;
  void restore_inputs() const;
  void compare_run(const reference::Job& job, const reference::Schedule& schedule,
                   const std::string& circumstance);
  Finding finding_of(SymbolId parameter, const Difference& difference, const Touch& writer) const;

  const reference::Job& job_;
  std::span<const Symbol> parameters_;
  std::vector<std::vector<std::byte>> initial_;   // Of `inout` parameters.
  std::vector<std::vector<std::byte>> expected_;  // Of results.
  u64 steps_ = 0;
  std::map<SymbolId, Difference> differences_;
  std::optional<Finding> failure_;
};

}  // namespace lockstep::checker
