#include "lower/overlap.h"

#include "ir/rewriter.h"
#include "lower/bounds.h"
#include "lower/failures.h"
#include "lower/predicate.h"
#include "lower/speculation.h"
#include "lower/unrolling.h"

namespace lockstep::lower {
namespace {

constexpr u32 most_rows_of_a_body = 64;
constexpr u32 group = 4;
constexpr u32 most_added_rows = 8000;

struct ShortLoop {
  RowId opener;
  RowId counter;
  RowId limit;
  RowId test;  ///< The `if` that leaves the loop.
  u32 rows;
  bool has_checks;
  bool has_effects;
};

class Overlapping : Rewriter {
 public:
  explicit Overlapping(const Predicated& code)
      : Rewriter(code.program),
        code_(code),
        structure_(in.rows),
        is_failure_(find_failures(in, structure_)) {}

  Predicated run() && {
    for (RowId id = 0; id < in.rows.size(); ++id) {
      const std::optional<ShortLoop> loop =
          out.rows.size() - id < most_added_rows ? short_loop_at(id) : std::nullopt;
      if (loop) {
        write_groups(*loop);
        if (!loop->has_effects) write_rest(*loop);
      }
      const RowId copied = copy_guarded(id);
      if (loop) out.rows.marks[copied] |= mark::rolled;
    }
    return with_guards(std::move(out), std::move(guards_));
  }

 private:
  std::optional<ShortLoop> short_loop_at(RowId opener) const {
    if (in.rows.ops[opener] != Op::Loop || (in.rows.marks[opener] & mark::unrolled) != 0) return std::nullopt;
    RowId comparison = opener + 1;
    while (in.rows.ops[comparison] == Op::Get) ++comparison;
    const Row test = in.rows[comparison];
    const RowId counter = test.operands[0];
    if (test.op != Op::Ge || counter < opener || (in.rows.marks[counter] & mark::counter) == 0 ||
        test.operands[1] > opener || in.rows.ops[comparison + 1] != Op::If ||
        in.rows.operands[0][comparison + 1] != comparison ||
        in.rows.ops[structure_.end_of(comparison + 1) - 1] != Op::Break)
      return std::nullopt;

    ShortLoop loop{opener, counter, test.operands[1], comparison + 1, 0, false, false};
    bool loads = false;
    for (RowId id = structure_.end_of(loop.test) + 1; id < structure_.end_of(opener); ++id) {
      const Op op = in.rows.ops[id];
      if (is_failure_[id]) {
        loop.has_checks = true;
        id = structure_.end_of(id);
        continue;
      }
      if (op == Op::Loop || (op == Op::Get && (in.rows.marks[id] & mark::merge) == 0) ||
          is_rarely_run(in.rows[id]) || is_jump(op) || is_barrier(op) || info(op).group == OpGroup::Subgroup)
        return std::nullopt;
      const bool is_load = op == Op::Load || op == Op::LoadWide;
      loads |= is_load && (in.symbol_of(id).is_buffer() || in.symbol_of(id).kind == SymbolKind::Shared);
      loop.has_effects |= (is_access(op) && !is_load) || op == Op::Trap || op == Op::DeclareArray;
      if (op != Op::Const && op != Op::Set && op != Op::Not && op != Op::Unlikely) ++loop.rows;
      if (loop.rows > most_rows_of_a_body) return std::nullopt;
    }
    return loads && !(loop.has_checks && loop.has_effects) ? std::optional(loop) : std::nullopt;
  }

  RowId copy_guarded(RowId id) {
    guards_.resize(copy(id), no_row);
    guards_.push_back(code_.guards[id] == no_row ? no_row : new_row[code_.guards[id]]);
    return new_row[id];
  }

  void write_groups(const ShortLoop& loop) {
    const SymbolId has_failed = add_variable(Type::Bool);
    const RowId others = out.append_constant(in.rows.types[loop.counter], group - 1);
    const RowId limit = out.append(Op::SubSat, {new_row[loop.limit], others});
    out.rows.marks[out.append(Op::Loop)] |= mark::rolled;
    const std::vector<RowId> before = read_variables(loop);
    out.append(Op::If, {out.append(Op::Ge, {new_row[loop.counter], limit})});
    out.append(Op::Break);
    out.append(Op::End);

    out.append(Op::Set, {out.append_constant(Type::Bool, 0)}, has_failed);
    for (u32 copy = 0; copy < group; ++copy) write_iteration(loop, has_failed);
    if (loop.has_checks) {
      take_back_if(has_failed, before);
      out.append(Op::Break);
      out.append(Op::End);
    }
    out.append(Op::End);
  }

  /// Many loops are shorter than a group. `flatten` turns the inner branches into guards.
  void write_rest(const ShortLoop& loop) {
    const SymbolId has_failed = add_variable(Type::Bool);
    const auto open_if_more = [&] {
      return out.append(Op::If, {out.append(Op::Lt, {new_row[loop.counter], new_row[loop.limit]})});
    };
    const std::vector<RowId> before = read_variables(loop);
    open_if_more();
    out.append(Op::Set, {out.append_constant(Type::Bool, 0)}, has_failed);
    write_iteration(loop, has_failed);
    for (u32 copy = 2; copy < group; ++copy) {
      read_variables(loop);
      out.rows.marks[open_if_more()] |= mark::unrolled;
      write_iteration(loop, has_failed);
      out.append(Op::End);
    }
    if (loop.has_checks) {
      take_back_if(has_failed, before);
      out.append(Op::End);
    }
    out.append(Op::End);
  }

  /// Leaves the `if` open.
  void take_back_if(SymbolId has_failed, std::span<const RowId> values) {
    out.append(Op::If, {out.append(Op::Unlikely, {out.append(Op::Get, {}, has_failed)})});
    for (const RowId value : values) out.append(Op::Set, {value}, out.rows.immediates[value]);
  }

  std::vector<RowId> read_variables(const ShortLoop& loop) {
    std::vector<RowId> values;
    for (RowId id = loop.opener + 1; in.rows.ops[id] == Op::Get; ++id)
      values.push_back(new_row[id] = out.append(Op::Get, {}, in.rows.immediates[id]));
    return values;
  }

  void write_iteration(const ShortLoop& loop, SymbolId has_failed) {
    read_variables(loop);
    bool is_behind_a_check = false;
    for (RowId id = structure_.end_of(loop.test) + 1; id < structure_.end_of(loop.opener); ++id) {
      if (is_failure_[id]) {
        RowId condition = new_row[in.rows.operands[0][id]];
        if (out.rows.ops[condition] == Op::Unlikely) condition = out.rows.operands[0][condition];
        out.append(Op::Set, {out.append(Op::Or, {out.append(Op::Get, {}, has_failed), condition})},
                   has_failed);
        is_behind_a_check = true;
        id = structure_.end_of(id);
        continue;
      }
      const RowId copied = copy_guarded(id);
      if (in.rows.ops[id] == Op::If) out.rows.marks[copied] |= mark::unrolled;
      // What a check has proved no longer holds.
      if (is_behind_a_check && is_access(in.rows.ops[id])) out.rows.marks[copied] &= ~mark::in_bounds;
    }
  }

  const Predicated& code_;
  Structure structure_;
  std::vector<bool> is_failure_;
  std::vector<RowId> guards_;
};

}  // namespace

Predicated overlap_iterations(const Predicated& code) { return Overlapping(code).run(); }

}  // namespace lockstep::lower
