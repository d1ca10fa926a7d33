#include "conform/inliner.h"

#include "conform/trial.h"

namespace lockstep::conform {
namespace {

/// An elementwise kernel as a function: each output becomes a variable, and its last value a result.
FunctionRows as_function(const ProgramData& kernel) {
  FunctionRows function{kernel.without_rows(), {}};
  ProgramData& body = function.body;
  std::vector<SymbolId> outputs;
  for (SymbolId id = 0; id < body.symbols.size(); ++id) {
    Symbol& symbol = body.symbols[id];
    if (symbol.kind != SymbolKind::Out) continue;
    symbol = {.name = symbol.name, .type = value_type(symbol.type)};
    body.append(Op::Declare, {body.append_constant(symbol.type, 0)}, outputs.emplace_back(id));
  }
  const RowId offset = body.rows.size();
  for (RowId id = 0; id < kernel.rows.size(); ++id) {
    Row row = kernel.rows[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) row.operands[i] += offset;
    if (row.op == Op::Store && kernel.symbol_of(id).kind == SymbolKind::Out) {
      body.append(Op::Set, {row.operands[1]}, row.immediate);
    } else {
      body.rows.append(row);
    }
  }
  for (const SymbolId output : outputs) function.results.push_back(body.append(Op::Get, {}, output));
  return function;
}

}  // namespace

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
  const auto [entry, is_new] = functions_.try_emplace(&spec);
  if (is_new) entry->second = as_function(spec.program->data());
  const FunctionRows& function = entry->second;

  std::vector<RowId> adapted;
  std::map<const Symbol*, const Operand*> operands;
  for (const Symbol& symbol : function.body.symbols) {
    if (symbol.kind == SymbolKind::Scalar) adapted.push_back(adapt(arguments[adapted.size()], symbol.type));
    if (symbol.is_input()) operands.emplace(&symbol, &spec.signature.inputs[operands.size()]);
  }
  const auto add_row = [&](const Row& row) { return data.rows.append(row); };
  const auto add_copy = [&](const Symbol& symbol) {
    return symbol.is_input() ? add_input(*operands.at(&symbol), SymbolKind::In) : add_symbol(symbol);
  };
  return inline_function(function, adapted, {add_row, add_copy, tables_});
}

}  // namespace lockstep::conform
