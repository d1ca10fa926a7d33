// The parallel building blocks, each beside its serial checker.
#pragma once

#include <lockstep/parallel.h>
#include <lockstep/spec.h>

#include "conform/random.h"

namespace lockstep::conform {

/// One algorithm on one type. Its inputs are the data, a resident count, and whatever `complete` adds. Its
/// results start poisoned, so elements that it must leave alone are checked too.
struct ParallelCheck {
  std::string id;
  Type type;
  /// Whether the suite runs it. Every kernel is, on some of its types: each type costs a compilation.
  bool is_standard;
  std::function<void(ValueList& inputs, Random& random)> complete;
  std::function<ValueList(const ValueList& inputs)> serial;
  std::function<ValueList(parallel::Algorithms& algorithms, const ValueList& inputs)> run;
};

enum class DataPattern : u8 { Ordinary, Wild, Few, Equal, Sorted, Reversed };
inline constexpr std::array<std::string_view, 6> data_pattern_names = {"ordinary", "wild",   "few",
                                                                       "equal",    "sorted", "reversed"};

/// The count that stands for passing none.
inline constexpr u32 no_count = ~u32{0};

std::vector<ParallelCheck> parallel_checks();
ValueList parallel_inputs(const ParallelCheck& check, DataPattern pattern, u32 length, u32 count,
                          Random& random);

std::vector<Spec> parallel_specs();

}  // namespace lockstep::conform
