// A function as rows. A program has no calls, so whoever uses one copies it in, or computes it on the host.
#pragma once

#include <map>

#include "ir/counting.h"
#include "ir/program_data.h"

namespace lockstep {

struct FunctionRows {
  /// Its scalar parameters take the arguments, in order. It may branch and loop, and have variables, arrays
  /// and tables, but it writes no buffer and never ends the invocation.
  ProgramData body;
  std::vector<RowId> results;
};

/// Drops the pure rows that nothing uses, so that no copy has them.
FunctionRows without_unused_rows(const FunctionRows& function);

/// The copy that one program has of each table, or other read-only symbol, of the functions inlined into it.
using InlinedTables = std::map<const Symbol*, SymbolId>;

/// The program that receives a copy.
struct InlineTarget {
  AddRow add_row;
  std::function<SymbolId(const Symbol&)> add_symbol;
  InlinedTables& tables;
};

/// Appends a copy of the function, and gives the rows of its results.
std::vector<RowId> inline_function(const FunctionRows& function, std::span<const RowId> arguments,
                                   const InlineTarget& target);

/// The bits of the results, for a function whose only memory is its tables. As in `evaluate`, the thread must
/// be in the default floating-point mode.
std::vector<u64> evaluate_function(const FunctionRows& function, std::span<const u64> arguments);

}  // namespace lockstep
