// What the checks of one job found, and the words for a result that is wrong.
#pragma once

#include <lockstep/conform.h>

#include "conform/trial.h"

namespace lockstep::conform {

struct Finding {
  Failure failure;
  std::optional<Trial> trial;  ///< Set for a whole program, which can be shrunk.
};

struct Tally {
  /// Folds a result of the device into the digest. `key` must be one that no other result of the run has.
  void witness(std::string_view key, std::span<const Values> outputs, std::string_view trap = {});
  /// Whether this op has failed or been refused.
  bool has_fault(std::string_view op) const;
  std::size_t fault_count() const { return findings.size() + refused.size(); }
  void merge(Tally other);

  u64 cases = 0;
  u64 programs = 0;
  u64 replayed = 0;
  std::vector<std::string> passed_ops;
  std::vector<Finding> findings;
  std::vector<Refusal> refused;
  std::vector<std::string> warnings;
  std::array<u64, 2> digest{};  ///< A xor, so that the order of jobs and shards does not matter.
};

/// A failure of this case, with neither outputs nor a program yet.
Failure failure_of(std::string op, u32 version, const Case& test, std::string message);

/// The first element at which two arrays of one type and length differ.
std::optional<u32> first_difference(const Values& a, const Values& b);

/// Element `index` of each column.
ValueList elements_at(std::span<const Values> columns, u32 index);

/// An integer in decimal, or a float with its bits.
std::string describe(const Values& values, std::size_t index);

/// Why `actual` is not `expected`, starting with the device's name.
std::string describe_difference(const Device& device, const Outcome& expected, const Outcome& actual);

}  // namespace lockstep::conform
