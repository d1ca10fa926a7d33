#include "conform/inliner.h"

#include "conform/trial.h"

namespace lockstep::conform {

SymbolId Inliner::add_symbol(Symbol symbol) {
  symbol.name += "_" + std::to_string(data.symbols.size());
  symbol.position = {};
  return data.add_symbol(std::move(symbol));
}

SymbolId Inliner::add_input(Operand operand, SymbolKind kind) {
  const SymbolId symbol = add_symbol({.name = operand.name, .kind = kind, .type = operand.type});
  inputs.push_back(std::move(operand));
  return symbol;
}

SymbolId Inliner::add_output(Type type, u32 length) {
  return add_symbol(
      {.name = "r", .kind = SymbolKind::Out, .type = type, .size = size_from(Op::Const, length)});
}

RowId Inliner::adapt(RowId value, Type type) {
  return data.rows.types[value] == type ? value : data.append(Op::Convert, {value}, 0, type);
}

std::vector<RowId> Inliner::call(const Spec& spec, const std::vector<RowId>& arguments) {
  const ProgramData& source = spec.program->data();
  // For a scalar, its argument's row; for the rest, a symbol. An output becomes a variable.
  std::vector<u32> meaning(source.symbols.size());
  std::vector<SymbolId> outputs;
  auto argument = arguments.begin();
  auto operand = spec.signature.inputs.begin();
  for (SymbolId id = 0; id < meaning.size(); ++id) {
    const Symbol& symbol = source.symbols[id];
    if (symbol.kind == SymbolKind::Scalar) {
      meaning[id] = adapt(*argument++, symbol.type);
    } else if (symbol.is_read_only()) {
      const auto [table, is_new] = tables_.try_emplace({&spec, id});
      if (is_new)
        table->second = symbol.is_input() ? add_input(*operand, SymbolKind::In) : add_symbol(symbol);
      meaning[id] = table->second;
    } else if (symbol.kind == SymbolKind::Out) {
      const Type type = value_type(symbol.type);
      meaning[id] = outputs.emplace_back(add_symbol({.name = symbol.name, .type = type}));
      data.append(Op::Declare, {data.append_constant(type, 0)}, meaning[id]);
    } else {
      meaning[id] = add_symbol(symbol);
    }
    if (symbol.is_input()) ++operand;
  }

  std::vector<RowId> new_id(source.rows.size());
  for (RowId id = 0; id < new_id.size(); ++id) {
    Row row = source.rows[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) row.operands[i] = new_id[row.operands[i]];
    if (info(row.op).has_symbol) row.immediate = meaning[row.symbol()];
    if (row.op == Op::Scalar) {
      new_id[id] = row.symbol();
    } else if (row.op == Op::Store && source.symbol_of(id).kind == SymbolKind::Out) {
      data.append(Op::Set, {row.operands[1]}, row.immediate);
    } else {
      new_id[id] = data.rows.append(row);
    }
  }

  std::vector<RowId> results;
  results.reserve(outputs.size());
  for (const SymbolId output : outputs) results.push_back(data.append(Op::Get, {}, output));
  return results;
}

}  // namespace lockstep::conform
