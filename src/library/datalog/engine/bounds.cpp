#include "library/datalog/engine/bounds.h"

#include <algorithm>

namespace lockstep::datalog {

Bounds::Bounds(Database& database, const std::vector<const Rule*>& rules) : database_(database) {
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const Rule* rule : rules) has_grown |= widen_head(*rule);
  }
}

Interval& Bounds::of_column(RelationId relation, u32 column) {
  const auto [entry, is_new] = columns_.try_emplace({relation, column});
  if (is_new) entry->second = database_.relations[relation].range_of(column);
  return entry->second;
}

Interval Bounds::of_term(const Rule& rule, const Term& term) {
  const Values& values = database_.facts.values;
  if (!term.is_variable()) return {values.as_number(term.value), values.as_number(term.value)};
  const auto highest = static_cast<i64>(values.wrap(~u64{0}) / 2);
  Interval common{-highest - 1, highest};
  for (const Atom& atom : rule.atoms) {
    for (u32 column = 0; column < atom.terms.size() && !atom.is_negated; ++column) {
      if (!atom.terms[column].is_variable() || atom.terms[column].value != term.value) continue;
      const Interval here = of_column(atom.relation, column);
      common = {std::max(common.lowest, here.lowest), std::min(common.highest, here.highest)};
    }
  }
  return common;
}

bool Bounds::widen_head(const Rule& rule) {
  bool has_grown = false;
  for (u32 column = 0; column < rule.head.terms.size(); ++column) {
    const Interval added = of_term(rule, rule.head.terms[column]);
    Interval& known = of_column(rule.head.relation, column);
    if (added.is_empty()) continue;
    const Interval wider = known.united(added);
    has_grown |= std::exchange(known, wider) != wider;
  }
  return has_grown;
}

Box Bounds::of_relation(RelationId relation) {
  Box box;
  for (u32 column = 0; column < database_.relations[relation].arity(); ++column)
    box.push_back(of_column(relation, column));
  return box;
}

// A frame's value may not have met all the atoms of its variable yet, so here their ranges are united.
Box Bounds::of_terms(const Rule& rule, const std::vector<Term>& terms) {
  Box box;
  for (const Term& term : terms) {
    const auto is_term = [&](const Term& other) { return other.is_variable() && other.value == term.value; };
    const auto may_bind = [&](const Operation& one) {
      const bool binds_operands = one.function == Function::Equal || one.function == Function::Record;
      return is_term(one.result) || (binds_operands && std::ranges::any_of(one.operands, is_term));
    };
    Interval& hull = box.emplace_back();
    for (const Atom& atom : rule.atoms) {
      for (u32 column = 0; column < atom.terms.size() && !atom.is_negated; ++column) {
        const Interval here = is_term(atom.terms[column]) ? of_column(atom.relation, column) : Interval();
        hull = hull.united(here);
      }
    }
    if (hull.is_empty() || std::ranges::any_of(rule.operations, may_bind) ||
        std::ranges::count(rule.aggregates, term.value, &Aggregate::result) != 0)
      hull = of_term({}, term);
  }
  return box;
}

}  // namespace lockstep::datalog
