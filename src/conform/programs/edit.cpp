#include "conform/programs/edit.h"

#include <algorithm>

#include "conform/samples.h"

namespace lockstep::conform {
namespace {

ProgramData without(const ProgramData& source, const Edit& edit) {
  ProgramData result = source.without_rows();
  std::vector<bool> is_removed(source.rows.size());
  for (const RowId id : edit.removed) is_removed[id] = true;

  std::vector<RowId> new_id(source.rows.size(), no_row);
  for (RowId id = 0; id < source.rows.size(); ++id) {
    if (const auto target = edit.forwarded.find(id); target != edit.forwarded.end()) {
      new_id[id] = new_id[target->second];
    }
    if (is_removed[id]) continue;
    Row row = source.rows[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) {
      const RowId old = row.operands[i];
      const Type type = source.rows.types[old];
      const u64 filler = is_float(type) && edit.filler == 1 ? small_value(type, 7) : edit.filler;
      row.operands[i] = new_id[old] == no_row ? result.append_constant(type, filler) : new_id[old];
    }
    new_id[id] = result.rows.append(row);
  }
  return result;
}

/// Unused values, writes to what is neither read nor returned, and empty branches.
std::vector<RowId> dead_rows(const ProgramData& data) {
  const Rows& rows = data.rows;
  std::vector<bool> is_used(rows.size());
  std::vector<bool> is_read(data.symbols.size());
  for (RowId id = 0; id < rows.size(); ++id) {
    const Row row = rows[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) is_used[row.operands[i]] = true;
    if (info(row.op).has_symbol && row.type != Type::Void) is_read[row.symbol()] = true;
  }

  std::vector<RowId> dead;
  for (RowId id = 0; id < rows.size(); ++id) {
    const OpInfo& op = info(rows.ops[id]);
    const bool ends_next = id + 1 < rows.size() && rows.ops[id + 1] == Op::End;
    const bool is_unseen_write =
        op.has_symbol && !is_read[rows.immediates[id]] && !data.symbol_of(id).is_result();
    if ((!op.has_effect && !is_used[id]) || is_unseen_write || (op.op == Op::Else && ends_next)) {
      dead.push_back(id);
    } else if ((op.op == Op::If || op.op == Op::For) && ends_next) {
      dead.insert(dead.end(), {id, id + 1});
    }
  }
  return dead;
}

/// Calls `visit` with every place that names a symbol.
template <class Visit>
void for_each_symbol_use(ProgramData& data, Visit visit) {
  const auto visit_size = [&](SizeExpression& size) {
    for (Row& row : size) {
      if (info(row.op).has_symbol) visit(row.immediate);
    }
  };
  for (RowId id = 0; id < data.rows.size(); ++id) {
    if (info(data.rows.ops[id]).has_symbol) visit(data.rows.immediates[id]);
  }
  for (Symbol& symbol : data.symbols) visit_size(symbol.size);
  for (SizeExpression& axis : data.threads.axes) visit_size(axis);
}

void drop_unused_symbols(ProgramData& data, ValueList& inputs) {
  std::vector<bool> is_kept(data.symbols.size());
  for_each_symbol_use(data, [&](u64 symbol) { is_kept[symbol] = true; });
  // One result stays, since a launch may also go wrong by not zeroing it.
  const auto is_kept_result = [&](const Symbol& s) {
    return s.is_result() && is_kept[&s - data.symbols.data()];
  };
  if (std::none_of(data.symbols.begin(), data.symbols.end(), is_kept_result)) {
    const auto first =
        std::find_if(data.symbols.begin(), data.symbols.end(), std::mem_fn(&Symbol::is_result));
    if (first != data.symbols.end()) is_kept[first - data.symbols.begin()] = true;
  }

  std::vector<Symbol> symbols;
  ValueList kept_inputs;
  std::vector<SymbolId> new_id(data.symbols.size());
  auto input = inputs.begin();
  for (SymbolId id = 0; id < new_id.size(); ++id) {
    const bool is_input = data.symbols[id].is_input();
    new_id[id] = static_cast<SymbolId>(symbols.size());
    if (is_kept[id]) symbols.push_back(std::move(data.symbols[id]));
    if (is_kept[id] && is_input) kept_inputs.push_back(std::move(*input));
    if (is_input) ++input;
  }
  data.symbols = std::move(symbols);
  inputs = std::move(kept_inputs);
  for_each_symbol_use(data, [&](u64& symbol) { symbol = new_id[symbol]; });
}

}  // namespace

Trial apply_edit(const Trial& trial, const Edit& edit) {
  ProgramData data = without(trial.program.data(), edit);
  for (auto dead = dead_rows(data); !dead.empty(); dead = dead_rows(data))
    data = without(data, {.removed = dead});
  ValueList inputs = trial.inputs;
  if (!data.signature) drop_unused_symbols(data, inputs);  // A signature names symbols by their numbers.
  return {Program(std::move(data)), std::move(inputs), trial.misaligned};
}

}  // namespace lockstep::conform
