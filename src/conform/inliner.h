// Builds larger kernels out of elementwise specs, as if each were a function.
#pragma once

#include <lockstep/spec.h>

#include <map>

#include "ir/function_rows.h"

namespace lockstep::conform {

class Inliner {
 public:
  /// Adds a parameter, and its operand to `inputs`.
  SymbolId add_input(Operand operand, SymbolKind kind);
  SymbolId add_output(Type type, u32 length);

  /// Appends the spec's rows, with `arguments` for its scalars, and gives the value of each output.
  std::vector<RowId> call(const Spec& spec, const std::vector<RowId>& arguments);

  /// `value` as a `type`, where one is `bool` and the other `u32`, or both are the same.
  RowId adapt(RowId value, Type type);

  ProgramData data{.name = "batch"};
  std::vector<Operand> inputs;

 private:
  SymbolId add_symbol(Symbol symbol);

  std::map<const Spec*, FunctionRows> functions_;
  InlinedTables tables_;
};

}  // namespace lockstep::conform
