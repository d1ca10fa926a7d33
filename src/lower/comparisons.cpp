#include "lower/comparisons.h"

namespace lockstep::lower {

Comparisons implied_comparisons(const ProgramData& program, RowId condition, bool outcome) {
  constexpr u32 most_terms = 32;
  Comparisons result;
  std::vector<std::pair<RowId, bool>> pending = {{condition, outcome}};
  for (u32 terms = 0; !pending.empty() && terms < most_terms; ++terms) {
    const auto [id, is_true] = pending.back();
    pending.pop_back();
    const Row row = program.rows[id];
    const auto [a, b, unused] = row.operands;
    const bool is_less = row.op == Op::Lt || row.op == Op::Le;
    const bool is_greater = row.op == Op::Gt || row.op == Op::Ge;
    if (row.op == Op::Not) {
      pending.emplace_back(a, !is_true);
    } else if (row.op == (is_true ? Op::And : Op::Or)) {
      pending.emplace_back(a, is_true);
      pending.emplace_back(b, is_true);
    } else if ((is_less || is_greater) && program.rows.types[a] == Type::U32) {
      const bool is_strict = (row.op == Op::Lt || row.op == Op::Gt) == is_true;
      result.all.push_back(is_less == is_true ? Comparison{a, b, is_strict} : Comparison{b, a, is_strict});
    } else {
      result.are_sufficient = false;
    }
  }
  result.are_sufficient &= pending.empty();
  return result;
}

}  // namespace lockstep::lower
