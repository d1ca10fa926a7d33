#include "lower/unseen_nans.h"

#include <algorithm>

#include "lower/speculation.h"

namespace lockstep::lower {
namespace {

/// How far before and after a `bitcast` its effects are followed, which keeps the pass linear.
constexpr u32 most_followed_rows = 256;

/// What a value is if the `bitcast` has met a NaN.
enum class Effect : u8 { None, DependsOnBits, IsNan };

bool passes_nan_on(const ProgramData& program, const Row& row) {
  constexpr std::array ops = {Op::Add, Op::Sub, Op::Mul,  Op::Div,    Op::Fma,
                              Op::Neg, Op::Abs, Op::Sqrt, Op::Convert};
  return is_float(row.type) && std::ranges::count(ops, row.op) != 0 && is_float(program.operand_type(row));
}

bool are_bits_unseen(const ProgramData& program, const std::vector<RowId>& last_use, RowId cast) {
  const RowId operand = program.rows.operands[0][cast];
  const RowId first = cast - operand <= most_followed_rows ? operand + 1 : cast;
  std::array<Effect, 2 * most_followed_rows + 1> effects{};
  const auto effect_of = [&](RowId id) {
    return id == operand ? Effect::IsNan : id < first ? Effect::None : effects[id - first];
  };
  for (RowId id = first, last = cast; id <= last; ++id) {
    if (id - first == effects.size()) return false;
    const Row row = program.rows[id];
    Effect effect = id == cast ? Effect::DependsOnBits : Effect::None;
    for (std::size_t i = 0; i < row.operand_count(); ++i) {
      const Effect given = effect_of(row.operands[i]);
      if (given != Effect::IsNan || passes_nan_on(program, row)) effect = std::max(effect, given);
    }
    effects[id - first] = effect;
    if (effect != Effect::DependsOnBits) continue;
    if (!info(row.op).is_pure) return false;
    last = std::max(last, last_use[id]);
  }
  return true;
}

}  // namespace

void drop_unseen_nan_fixups(Ssa& program) {
  Rows& rows = program.rows;
  if (!program.uses(Op::Bitcast)) return;
  std::vector<RowId> last_use(rows.size());
  for (RowId id = 0; id < rows.size(); ++id) {
    const Row row = rows[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) last_use[row.operands[i]] = id;
  }
  for (RowId id = 0; id < rows.size(); ++id) {
    if (rows.ops[id] == Op::Bitcast && is_float(program.operand_type(rows[id])) &&
        are_bits_unseen(program, last_use, id))
      rows.immediates[id] = bare_instruction;
  }
}

}  // namespace lockstep::lower
