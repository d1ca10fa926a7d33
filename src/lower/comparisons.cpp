#include "lower/comparisons.h"

namespace lockstep::lower {
namespace {

bool is_order(Op op) { return op == Op::Lt || op == Op::Le || op == Op::Gt || op == Op::Ge; }

}  // namespace

bool is_integer_comparison(const ProgramData& program, RowId id) {
  const Op op = program.rows.ops[id];
  return (is_order(op) || op == Op::Eq || op == Op::Ne) &&
         is_integer(program.rows.types[program.rows.operands[0][id]]);
}

Comparison as_order(const Row& comparison, bool outcome) {
  const auto [a, b, unused] = comparison.operands;
  const bool is_less = comparison.op == Op::Lt || comparison.op == Op::Le;
  const bool is_strict = (comparison.op == Op::Lt || comparison.op == Op::Gt) == outcome;
  return is_less == outcome ? Comparison{a, b, is_strict} : Comparison{b, a, is_strict};
}

Implied implied_outcomes(const ProgramData& program, RowId condition, bool outcome) {
  constexpr u32 most_terms = 32;
  Implied result;
  std::vector<Outcome> pending = {{condition, outcome}};
  for (u32 terms = 0; !pending.empty() && terms < most_terms; ++terms) {
    const auto [id, is_true] = pending.back();
    pending.pop_back();
    const Row row = program.rows[id];
    if (row.op == Op::Not || row.op == Op::Unlikely) {
      pending.push_back({row.operands[0], is_true == (row.op == Op::Unlikely)});
    } else if (row.op == (is_true ? Op::And : Op::Or)) {
      pending.push_back({row.operands[1], is_true});
      pending.push_back({row.operands[0], is_true});
    } else {
      result.all.push_back({id, is_true});
    }
  }
  result.are_sufficient = pending.empty();
  return result;
}

}  // namespace lockstep::lower
