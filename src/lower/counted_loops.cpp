#include "lower/counted_loops.h"

namespace lockstep::lower {

RowId counter_of(const Rows& rows, RowId loop) {
  for (RowId id = loop + 1; (rows.marks[id] & mark::merge) != 0; ++id) {
    if ((rows.marks[id] & mark::counter) == 0) continue;
    const bool has_test = rows.ops[id + 1] == Op::Ge && rows.operands[0][id + 1] == id &&
                          rows.ops[id + 2] == Op::If && rows.operands[0][id + 2] == id + 1;
    return has_test ? id : no_row;
  }
  return no_row;
}

std::optional<SteppedCount> as_stepped_count(const ProgramData& program, RowId count) {
  const Rows& rows = program.rows;
  const Row choice = rows[count];
  if (!is_integer(choice.type) || is_signed(choice.type)) return std::nullopt;
  const bool is_exact = choice.op == Op::Select;
  const Row sum = is_exact ? rows[choice.operands[1]] : choice;
  if (sum.op != Op::Add || program.constant(sum.operands[1]) != 1) return std::nullopt;
  const Row quotient = rows[sum.operands[0]];
  if (quotient.op != Op::Div) return std::nullopt;
  const Row last = rows[quotient.operands[0]];
  if (last.op != Op::Sub || program.constant(last.operands[1]) != 1) return std::nullopt;
  Row distance = rows[last.operands[0]];
  if (distance.op == Op::Convert) distance = rows[distance.operands[0]];
  if (distance.op != Op::Sub || !is_integer(distance.type) || size_of(distance.type) != size_of(choice.type))
    return std::nullopt;
  const SteppedCount found{distance.operands[1], distance.operands[0], quotient.operands[1], is_exact};
  if (!is_exact) return found;
  const Row runs = rows[choice.operands[0]];
  const bool tests_range =
      runs.op == Op::Lt && runs.operands[0] == found.low && runs.operands[1] == found.high;
  return tests_range && program.constant(choice.operands[2]) == 0 ? std::optional(found) : std::nullopt;
}

}  // namespace lockstep::lower
