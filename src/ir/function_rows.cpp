#include "ir/function_rows.h"

#include <cstring>

#include "ir/evaluate.h"
#include "ir/rewriter.h"
#include "ir/structure.h"

namespace lockstep {
namespace {

u64 table_element(const Symbol& table, u64 index) {
  if (table.kind != SymbolKind::Table) throw InternalError("a computed function reads memory");
  u64 bits = 0;
  if (index < table.length)
    std::memcpy(&bits, &table.contents[index * size_of(table.type)], size_of(table.type));
  return loaded_value(table.type, bits);
}

class FunctionEvaluator {
 public:
  FunctionEvaluator(const ProgramData& body, std::span<const u64> arguments)
      : body_(body), structure_(body.rows), values_(body.rows.size()), symbols_(body.symbols.size()) {
    std::ranges::copy(arguments, symbols_.begin());
  }

  /// Gives the last value of each row.
  std::vector<u64> run() && {
    for (RowId id = 0; id < body_.rows.size();) id = step(id) + 1;
    return std::move(values_);
  }

 private:
  u64 operand(RowId id, std::size_t i) const {
    const RowId row = body_.rows.operands[i][id];
    return row == no_row ? 0 : values_[row];
  }

  /// Gives the row after which execution goes on.
  RowId step(RowId id) {
    const Row row = body_.rows[id];
    u64& value = values_[id];
    if (info(row.op).group == OpGroup::Control) return jump(id);
    if (info(row.op).group == OpGroup::Arithmetic) {
      value =
          evaluate(row.op, body_.operand_type(row), row.type, operand(id, 0), operand(id, 1), operand(id, 2));
    } else if (row.op == Op::Const) {
      value = row.immediate;
    } else if (row.op == Op::Scalar || row.op == Op::Get) {
      value = symbols_[row.symbol()];
    } else if (row.op == Op::Declare || row.op == Op::Set) {
      symbols_[row.symbol()] = operand(id, 0);
    } else if (row.op == Op::Load) {
      value = table_element(body_.symbol_of(id), operand(id, 0));
    } else {
      refuse(row.op);
    }
    return id;
  }

  RowId jump(RowId id) {
    const Op op = body_.rows.ops[id];
    const RowId parent = structure_.parent(id);
    if (op == Op::If)
      return operand(id, 0) != 0 ? id : std::min(structure_.else_of(id), structure_.end_of(id));
    if (op == Op::Else) return structure_.end_of(parent);
    if (op == Op::Loop) return id;
    if (op == Op::For) return count(id, operand(id, 0));
    if (op == Op::Break) return structure_.end_of(structure_.loop_around(id));
    if (op == Op::Continue) return repeat(structure_.loop_around(id));
    if (op == Op::End) return is_loop(body_.rows.ops[parent]) ? repeat(parent) : id;
    refuse(op);
  }

  RowId repeat(RowId loop) { return body_.rows.ops[loop] == Op::For ? count(loop, values_[loop] + 1) : loop; }

  RowId count(RowId loop, u64 counter) {
    const Type type = body_.rows.types[loop];
    values_[loop] = counter & all_ones(type);
    const bool goes_on = evaluate(Op::Lt, type, Type::Bool, values_[loop], operand(loop, 1)) != 0;
    return goes_on ? loop : structure_.end_of(loop);
  }

  [[noreturn]] static void refuse(Op op) {
    throw InternalError("a computed function holds the op " + std::string(info(op).name));
  }

  const ProgramData& body_;
  Structure structure_;
  std::vector<u64> values_;
  std::vector<u64> symbols_;  // Parameters stand first, so the arguments do.
};

}  // namespace

FunctionRows without_unused_rows(const FunctionRows& function) {
  const Rows& rows = function.body.rows;
  std::vector<bool> is_used(rows.size());
  for (const RowId result : function.results) is_used[result] = true;
  for (RowId id = rows.size(); id-- > 0;) {
    const Row row = rows[id];
    if (!info(row.op).is_pure) is_used[id] = true;
    for (std::size_t i = 0; is_used[id] && i < row.operand_count(); ++i) is_used[row.operands[i]] = true;
  }
  Rewriter rewriter(function.body);
  for (RowId id = 0; id < rows.size(); ++id) {
    if (is_used[id]) rewriter.copy(id);
  }
  std::vector<RowId> results = function.results;
  for (RowId& result : results) result = rewriter.new_row[result];
  return {std::move(rewriter.out), std::move(results)};
}

std::vector<RowId> inline_function(const FunctionRows& function, std::span<const RowId> arguments,
                                   const InlineTarget& target) {
  const ProgramData& body = function.body;
  // For a scalar, its argument's row, and for any other symbol its copy.
  std::vector<u32> meanings;
  auto argument = arguments.begin();
  for (const Symbol& symbol : body.symbols) {
    if (symbol.kind == SymbolKind::Scalar) {
      meanings.push_back(*argument++);
    } else if (symbol.is_read_only()) {
      const auto [table, is_new] = target.tables.try_emplace(&symbol);
      if (is_new) table->second = target.add_symbol(symbol);
      meanings.push_back(table->second);
    } else {
      meanings.push_back(target.add_symbol(symbol));
    }
  }

  std::vector<RowId> copies(body.rows.size());
  for (RowId id = 0; id < copies.size(); ++id) {
    Row row = body.rows[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) row.operands[i] = copies[row.operands[i]];
    if (info(row.op).has_symbol) row.immediate = meanings[row.symbol()];
    copies[id] = row.op == Op::Scalar ? row.symbol() : target.add_row(row);
  }
  std::vector<RowId> results = function.results;
  for (RowId& result : results) result = copies[result];
  return results;
}

std::vector<u64> evaluate_function(const FunctionRows& function, std::span<const u64> arguments) {
  const std::vector<u64> values = FunctionEvaluator(function.body, arguments).run();
  std::vector<u64> results;
  results.reserve(function.results.size());
  for (const RowId result : function.results) results.push_back(values[result]);
  return results;
}

}  // namespace lockstep
