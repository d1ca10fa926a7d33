#include "optimizer/edits.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/codes.h"
#include "optimizer/codes.h"
#include "optimizer/sources.h"

namespace lockstep::optimizer {
namespace {

template <class AnyEdits, class Visit>
void for_each_column(AnyEdits& edits, const Visit& visit) {
  visit(edits.ops);
  visit(edits.renamed);
  for (auto& column : edits.operands) visit(column);
  visit(edits.immediates);
}

class Writer {
 public:
  Writer(const ProgramData& program, const Edits& edits)
      : in_(program),
        edits_(edits),
        out_{program.name, program.workgroup, program.threads, program.position, {},
             {},           program.traps,     program.files,   program.signature},
        new_row_(program.rows.size(), no_row),
        new_symbol_(program.symbols.size(), no_row) {}

  ProgramData write() && {
    for (SymbolId id = 0; id < in_.symbols.size() && in_.symbols[id].is_parameter(); ++id) keep_symbol(id);
    reserve();
    for (RowId id = 0; id < in_.rows.size(); ++id) {
      if (is_copied(id)) copy(id);
    }
    return std::move(out_);
  }

 private:
  bool is_constant(RowId id) const { return edits_.ops[id] == static_cast<u8>(Op::Const); }
  bool is_copied(RowId id) const { return edits_.ops[id] != removed_op && !is_constant(id); }

  void reserve() {
    const std::size_t rows = in_.rows.size() - std::ranges::count(edits_.ops, removed_op);
    const auto reserve_all = [&](auto&... columns) { (columns.reserve(rows + rows / 8), ...); };
    auto& [ops, types, operands, immediates, depths, marks, positions] = out_.rows;
    reserve_all(ops, types, operands[0], operands[1], operands[2], immediates, depths, marks, positions);
  }

  SymbolId keep_symbol(u64 id) {
    if (id >= new_symbol_.size()) refuse_results("a row names no symbol");
    if (new_symbol_[id] == no_row) new_symbol_[id] = out_.add_symbol(in_.symbols[id]);
    return new_symbol_[id];
  }

  RowId constant(Type type, u64 bits, RowId user) {
    return out_.rows.append({.op = Op::Const, .type = type, .immediate = bits}, in_.rows.positions[user]);
  }

  void copy(RowId id) {
    if (edits_.ops[id] >= ops_.size()) refuse_results("a row has no known op");
    const OpInfo& op = ops_[edits_.ops[id]];
    Row row{.op = op.op, .type = in_.rows.types[id], .immediate = edits_.immediates[id]};
    if (op.has_symbol) row.immediate = keep_symbol(row.immediate);
    for (std::size_t i = 0; i < op.operands.size(); ++i) {
      const RowId operand = edits_.operands[i][id];
      if (i == 1 && operand == literal_operand) {
        const Type type = type_of_letter(op.operands[i], out_.rows.types[row.operands[0]]);
        row.operands[i] = constant(type, std::exchange(row.immediate, 0), id);
      } else if (operand >= id || edits_.ops[operand] == removed_op) {
        refuse_results(fmt::format("row {} has lost an operand", id));
      } else if (is_constant(operand)) {
        row.operands[i] = constant(in_.rows.types[operand], edits_.immediates[operand], id);
      } else {
        row.operands[i] = new_row_[operand];
      }
    }
    const u8 marks = in_.rows.marks[id] | (edits_.renamed[id] != 0 ? mark::named : 0);
    new_row_[id] = out_.rows.append(row, in_.rows.positions[id], marks);
  }

  const std::span<const OpInfo> ops_ = op_table();
  const ProgramData& in_;
  const Edits& edits_;
  ProgramData out_;
  std::vector<RowId> new_row_;
  std::vector<SymbolId> new_symbol_;
};

}  // namespace

void Edits::resize(u32 rows) {
  for_each_column(*this, [&](auto& column) { column.resize(rows); });
}

std::vector<std::byte> Edits::to_bytes() const {
  std::vector<std::byte> bytes;
  for_each_column(*this, [&](const auto& column) {
    const auto part = std::as_bytes(std::span(column));
    bytes.insert(bytes.end(), part.begin(), part.end());
  });
  return bytes;
}

Edits Edits::from_bytes(std::span<const std::byte> bytes, u32 rows) {
  Edits edits;
  edits.resize(rows);
  for_each_column(edits, [&](auto& column) {
    const auto part = std::as_writable_bytes(std::span(column));
    if (bytes.size() < part.size()) refuse_results("they are cut short");
    std::ranges::copy(bytes.first(part.size()), part.begin());
    bytes = bytes.subspan(part.size());
  });
  return edits;
}

Program apply(const Program& program, const Edits& edits) {
  Program edited(Writer(program.data(), edits).write());
  try {
    if (edited.uses(Op::Barrier) || edited.has_grid_barrier()) validate(edited);
  } catch (const Error& error) {
    // The proof of uniformity goes by the form of expressions, and an equal value may have a form that it
    // misses.
    if (error.code() == codes::divergent_barrier.id) return program;
    throw;
  }
  return edited;
}

void refuse_results(std::string_view problem) {
  throw Error(codes::inconsistent_passes, fmt::format("the optimizer's results are wrong: {}", problem),
              "check the device that ran the passes with `lockstep conform`, or use `--no-optimize`.");
}

}  // namespace lockstep::optimizer
