// The frame of a pass that reads one program and writes another.
#pragma once

#include "ir/program_data.h"

namespace lockstep {

class Rewriter {
 public:
  explicit Rewriter(const ProgramData& source) : Rewriter(source, source.without_rows()) {}
  Rewriter(const ProgramData& source, ProgramData start)
      : in(source), out(std::move(start)), new_row(source.rows.size(), no_row) {}

  /// The source row with its operands renumbered.
  Row translated(RowId id) const {
    Row row = in.rows[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) row.operands[i] = new_row[row.operands[i]];
    return row;
  }

  RowId copy(RowId id) {
    return new_row[id] = out.rows.append(translated(id), in.rows.positions[id], in.rows.marks[id]);
  }

  SymbolId add_variable(Type type) { return out.add_symbol({.kind = SymbolKind::Variable, .type = type}); }

  const ProgramData& in;
  ProgramData out;
  std::vector<RowId> new_row;
};

}  // namespace lockstep
