#include "lower/folding.h"

#include <algorithm>

#include "ir/rewriter.h"

namespace lockstep::lower {
namespace {

bool is_wide_integer(Type type) { return is_integer(type) && size_of(type) == 8; }

class Folder : Rewriter {
 public:
  Folder(const Ssa& program, std::span<const RowFinding> findings)
      : Rewriter(program),
        findings_(findings),
        structure_(program.rows),
        anchors_(program.rows.size(),
                 [&](RowId id) {
                   const Op op = program.rows.ops[id];
                   return op == Op::Break || op == Op::Continue || is_barrier(op);
                 }),
        is_dissolved_(program.rows.size()),
        low_halves_(program.rows.size(), no_row),
        last_assigned_(program.symbols.size(), no_row) {}

  ProgramData run() {
    bool follows_dissolved_if = false;
    for (RowId id = 0; id < in.rows.size(); ++id) {
      const Row row = translated(id);
      if (follows_dissolved_if && (in.rows.marks[id] & mark::merge) != 0) {
        new_row[id] = last_assigned_[row.symbol()];
        continue;
      }
      // In a region, spills may stand between the phis of one `if`.
      if (info(row.op).group != OpGroup::Control) {
        translate(id, row);
        continue;
      }
      follows_dissolved_if =
          (row.op == Op::Else || row.op == Op::End) && is_dissolved_[structure_.parent(id)];
      if (follows_dissolved_if) {
        id = structure_.end_of(structure_.parent(id));
      } else if (row.op == Op::If && can_dissolve(id, truth(row.operands[0]))) {
        is_dissolved_[id] = true;
        if (*truth(row.operands[0])) continue;
        id = std::min(structure_.else_of(id), structure_.end_of(id));
        follows_dissolved_if = in.rows.ops[id] == Op::End;
      } else {
        copy(id);
      }
    }
    return remove_dead_rows(out);
  }

 private:
  std::optional<bool> truth(RowId condition) const {
    const std::optional<u64> bits = out.constant(condition);
    return bits ? std::optional(*bits != 0) : std::nullopt;
  }

  // The arm that runs must fall through, and the other must hold no edge of a loop's phi, and no barrier.
  bool can_dissolve(RowId id, std::optional<bool> outcome) const {
    if (!outcome) return false;
    const RowId end = structure_.end_of(id);
    const RowId middle = std::min(structure_.else_of(id), end);
    if (*outcome) return !is_jump(in.rows.ops[middle - 1]) && !anchors_.any(middle, end);
    return (middle == end || !is_jump(in.rows.ops[end - 1])) && !anchors_.any(id, middle);
  }

  void translate(RowId id, const Row& row) {
    const RowFinding& finding = findings_[id];
    RowId& value = new_row[id];
    if (finding.outcome) {
      value = out.append_constant(Type::Bool, *finding.outcome ? 1 : 0);
    } else if (finding.same_as != no_row) {
      value = new_row[finding.same_as];
      low_halves_[id] = low_halves_[finding.same_as];
    } else if (finding.fits_u32) {
      value = on_low_halves(id);
      if (row.type != Type::Bool) value = out.append(Op::Convert, {low_halves_[id] = value}, 0, row.type);
    } else if (is_truncation(id)) {
      value = low_halves_[in.rows.operands[0][id]];
      if (row.type != Type::U32) value = out.append(Op::Convert, {value}, 0, row.type);
    } else {
      value = folded_logic(row);
      if (value == no_row) copy(id);
      if (row.op == Op::Declare || row.op == Op::Set) last_assigned_[row.symbol()] = row.operands[0];
      if (finding.is_analysed && is_wide_integer(row.type)) note_low_half(id);
    }
  }

  /// `no_row` if the row is needed.
  RowId folded_logic(const Row& row) {
    const auto [a, b, c] = row.operands;
    if (row.op == Op::Select && truth(a)) return *truth(a) ? b : c;
    if (row.type != Type::Bool) return no_row;
    if (row.op == Op::Not && truth(a)) return out.append_constant(Type::Bool, *truth(a) ? 0 : 1);
    if (row.op == Op::Unlikely && truth(a)) return a;
    if (row.op != Op::And && row.op != Op::Or) return no_row;
    if (truth(a)) return *truth(a) == (row.op == Op::And) ? b : a;
    if (truth(b)) return *truth(b) == (row.op == Op::And) ? a : b;
    return no_row;
  }

  bool is_truncation(RowId id) const {
    const Type type = in.rows.types[id];
    return in.rows.ops[id] == Op::Convert && is_integer(type) && size_of(type) == 4 &&
           low_halves_[in.rows.operands[0][id]] != no_row;
  }

  // The low half of a sum or a product depends only on those of its operands. That is worth computing apart
  // if one of them never had another half.
  void note_low_half(RowId id) {
    const Row row = in.rows[id];
    const auto [a, b, unused] = row.operands;
    if (row.op == Op::Convert && is_integer(in.rows.types[a])) {
      low_halves_[id] = is_wide_integer(in.rows.types[a]) ? low_halves_[a] : low_half(a);
    } else if (row.op == Op::Add || row.op == Op::Sub || row.op == Op::Mul) {
      if (low_halves_[a] != no_row || low_halves_[b] != no_row) low_halves_[id] = on_low_halves(id);
    }
  }

  RowId on_low_halves(RowId id) {
    Row row = in.rows[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) row.operands[i] = low_half(row.operands[i]);
    if (row.type != Type::Bool) row.type = Type::U32;
    return out.rows.append(row, in.rows.positions[id]);
  }

  RowId low_half(RowId id) {
    if (low_halves_[id] != no_row) return low_halves_[id];
    if (in.rows.types[id] == Type::U32) return new_row[id];
    const std::optional<u64> bits = out.constant(new_row[id]);
    return bits ? out.append_constant(Type::U32, *bits)
                : out.append(Op::Convert, {new_row[id]}, 0, Type::U32);
  }

  std::span<const RowFinding> findings_;
  Structure structure_;
  RowCounter anchors_;
  std::vector<bool> is_dissolved_;
  std::vector<RowId> low_halves_;  // Of 64-bit rows, as new `u32` rows.
  std::vector<RowId> last_assigned_;
};

}  // namespace

Ssa fold(const Ssa& program, std::span<const RowFinding> findings) {
  return Ssa(Folder(program, findings).run());
}

}  // namespace lockstep::lower
