#include "ir/program_data.h"

#include <algorithm>

namespace lockstep {

RowId Rows::append(const Row& row, SourcePosition position, u8 row_marks) {
  u32 depth = 0;
  if (!ops.empty()) depth = depths.back() + (opens_range(ops.back()) || ops.back() == Op::Else ? 1 : 0);
  if ((row.op == Op::Else || row.op == Op::End) && depth > 0) --depth;

  ops.push_back(row.op);
  types.push_back(row.type);
  for (std::size_t i = 0; i < operands.size(); ++i) operands[i].push_back(row.operands[i]);
  immediates.push_back(row.immediate);
  depths.push_back(depth);
  marks.push_back(row_marks);
  positions.push_back(position);
  return size() - 1;
}

void Rows::truncate(u32 new_size) {
  ops.resize(new_size);
  types.resize(new_size);
  for (auto& column : operands) column.resize(new_size);
  immediates.resize(new_size);
  depths.resize(new_size);
  marks.resize(new_size);
  positions.resize(new_size);
}

SymbolId ProgramData::add_symbol(Symbol symbol) {
  symbols.push_back(std::move(symbol));
  return static_cast<SymbolId>(symbols.size() - 1);
}

RowId ProgramData::append(Op op, std::initializer_list<RowId> operands, u64 immediate, Type named_type,
                          SourcePosition at) {
  Row row{.op = op, .type = named_type, .immediate = immediate};
  std::copy(operands.begin(), operands.end(), row.operands.begin());
  row.type = type_of_letter(info(op).result, operand_type(row), named_type);
  return rows.append(row, at);
}

Type ProgramData::operand_type(const Row& row) const {
  const OpInfo& op = info(row.op);
  if (has_type_of_symbol(row.op)) return value_type(symbols[row.symbol()].type);
  const std::size_t first = op.operands.find('T');
  return first == std::string_view::npos ? row.type : rows.types[row.operands[first]];
}

std::optional<u64> ProgramData::constant(RowId id) const {
  if (rows.ops[id] != Op::Const) return std::nullopt;
  return rows.immediates[id];
}

u32 ProgramData::parameter_count() const {
  return static_cast<u32>(
      std::count_if(symbols.begin(), symbols.end(), [](auto& s) { return s.is_parameter(); }));
}

bool ProgramData::uses(Op op) const {
  return std::find(rows.ops.begin(), rows.ops.end(), op) != rows.ops.end();
}

SourceLocation ProgramData::locate(SourcePosition at) const {
  if (at.line == 0 || at.file >= files.size()) return {.line = at.line, .column = at.column};
  const SourceFile& file = files[at.file];
  SourceLocation location{file.name, at.line, at.column, {}};
  if (!file.text) return location;

  std::string_view rest = *file.text;
  for (u32 line = 1; line < at.line; ++line) {
    const std::size_t end = rest.find('\n');
    if (end == std::string_view::npos) return location;
    rest.remove_prefix(end + 1);
  }
  rest = rest.substr(0, rest.find('\n'));
  if (rest.ends_with('\r')) rest.remove_suffix(1);
  location.line_text = rest;
  return location;
}

ProgramData ProgramData::without_rows() const {
  return {name, workgroup, threads, position, symbols, {}, traps, files, signature};
}

}  // namespace lockstep
