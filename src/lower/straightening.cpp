#include "lower/straightening.h"

#include <algorithm>
#include <bit>

#include "ir/rewriter.h"
#include "ir/shape_rules.h"

namespace lockstep::lower {
namespace {

constexpr u64 largest_stride = 8;
/// With a constant period of fewer vectors than this, too many would straddle.
constexpr u64 fewest_vectors_in_a_period = 8;

std::vector<bool> find_rows_that_steer(const Ssa& code) {
  std::vector<bool> steers(code.rows.size());
  for (RowId id = code.rows.size(); id-- > 0;) {
    const Row row = code.rows[id];
    if (is_access(row.op) || row.op == Op::If) steers[row.operands[0]] = true;
    for (std::size_t i = 0; steers[id] && info(row.op).is_pure && i < row.operand_count(); ++i)
      steers[row.operands[i]] = true;
  }
  return steers;
}

class Straightener : Rewriter {
 public:
  Straightener(const Ssa& code, u32 width)
      : Rewriter(code), width_(width), rules_(out, width), steers_(find_rows_that_steer(code)) {}

  Straightened run() {
    for (RowId id = 0; id < in.rows.size(); ++id) {
      const Row row = translated(id);
      const bool is_bent = steers_[id] && can_straighten(row) && rules_.shape_of(row, shapes_).is_varying();
      new_row[id] = is_bent ? straighten(row) : copy(id);
      // Only what the ids and scalars give has a shape here, since only that can be tested in advance.
      for (RowId added = shapes_.size(); added < out.rows.size(); ++added) {
        const Row next = out.rows[added];
        const bool is_early = info(next.op).is_pure || next.op == Op::FirstLane;
        shapes_.push_back(is_early ? rules_.shape_of(next, shapes_) : Shape{});
      }
    }
    return {Ssa(std::move(out)), std::move(guesses_)};
  }

 private:
  u64 span_of(RowId id) const { return shapes_[id].stride * (width_ - 1); }

  bool can_straighten(const Row& row) const {
    const auto [x, by, unused] = row.operands;
    const bool divides = row.op == Op::Div || row.op == Op::Rem;
    if (!divides && row.op != Op::Shr && row.op != Op::And && row.op != Op::Xor) return false;
    if (!is_integer(row.type) || size_of(row.type) != 4 || shapes_[x].is_varying() ||
        !shapes_[by].is_uniform())
      return false;
    if (shapes_[x].stride == 0 || shapes_[x].stride > largest_stride) return false;
    const std::optional<u64> bits = out.constant(by);
    if (!bits) return true;
    u64 period = *bits;
    if (row.op == Op::Shr) period = u64{1} << (*bits % 32);
    if (row.op == Op::And || row.op == Op::Xor)
      period = u64{1} << std::countr_zero((is_low_mask(row) ? ~*bits : *bits) | u64{1} << 32);
    return period >= fewest_vectors_in_a_period * span_of(x);
  }

  /// As in `i & (n - 1)`, which keeps the lanes apart. Any other mask is taken to clear the low bits.
  bool is_low_mask(const Row& row) const {
    const RowId mask = row.operands[1];
    return row.op == Op::And && (out.rows.ops[mask] == Op::Sub || out.constant(mask).value_or(0) % 2 == 1);
  }

  RowId straighten(const Row& row) {
    const auto [x, by, unused] = row.operands;
    const auto apply = [&](Op op, RowId a, RowId b) { return out.append(op, {a, b}); };
    const RowId first = out.append(Op::FirstLane, {x});
    const RowId span = out.append_constant(row.type, span_of(x));
    const RowId last = apply(Op::Add, first, span);
    guesses_.push_back(apply(Op::Lt, first, last));
    if (is_signed(row.type)) guesses_.push_back(apply(Op::Ge, first, out.append_constant(row.type, 0)));

    if (row.op == Op::Div || row.op == Op::Rem) {
      const RowId quotient = apply(Op::Div, first, by);
      const RowId multiple = apply(Op::Mul, quotient, by);
      guesses_.push_back(apply(Op::Lt, apply(Op::Sub, last, multiple), by));
      return row.op == Op::Div ? quotient : apply(Op::Sub, x, multiple);
    }
    if (row.op == Op::Shr) {
      const RowId shifted = apply(Op::Shr, first, by);
      guesses_.push_back(apply(Op::Eq, shifted, apply(Op::Shr, last, by)));
      return shifted;
    }
    // The lanes must differ only below the lowest bit that matters.
    const RowId bits = is_low_mask(row) ? out.append(Op::BitNot, {by}) : by;
    const RowId below = apply(Op::And, out.append(Op::BitNot, {bits}),
                              apply(Op::Sub, bits, out.append_constant(row.type, 1)));
    const RowId differing = apply(Op::Xor, first, last);
    guesses_.push_back(apply(Op::Eq, apply(Op::Or, differing, below), below));
    const RowId kept = apply(Op::And, first, bits);
    if (row.op == Op::And) return is_low_mask(row) ? apply(Op::Sub, x, kept) : kept;
    return apply(Op::Sub, apply(Op::Add, x, by), apply(Op::Add, kept, kept));
  }

  u32 width_;
  ShapeRules rules_;
  std::vector<bool> steers_;
  std::vector<Shape> shapes_;  // Of the new rows.
  std::vector<RowId> guesses_;
};

}  // namespace

Straightened straighten_indices(const Ssa& code, u32 width) { return Straightener(code, width).run(); }

}  // namespace lockstep::lower
