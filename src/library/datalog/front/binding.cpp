#include "library/datalog/front/binding.h"

#include <algorithm>

namespace lockstep::datalog {
namespace {

template <class AnyRule, class Visit>
void for_each_term(AnyRule& rule, const Visit& visit) {
  std::ranges::for_each(rule.head.terms, visit);
  for (auto& atom : rule.atoms) std::ranges::for_each(atom.terms, visit);
  for (auto& operation : rule.operations) {
    std::ranges::for_each(operation.operands, visit);
    visit(operation.result);
  }
  for (auto& aggregate : rule.aggregates) std::ranges::for_each(aggregate.keys, visit);
}

}  // namespace

std::vector<bool> bound_variables(const Rule& rule, bool trusts_aggregates) {
  std::vector<bool> is_bound(rule.variable_count);
  bool has_changed = true;
  const auto has_value = [&](const Term& term) { return !term.is_variable() || is_bound[term.value]; };
  const auto bind = [&](const Term& term) {
    if (!has_value(term)) has_changed = is_bound[term.value] = true;
  };
  for (const Atom& atom : rule.atoms) {
    if (!atom.is_negated) std::ranges::for_each(atom.terms, bind);
    if (atom.row != none) is_bound[atom.row] = true;
  }
  while (std::exchange(has_changed, false)) {
    for (const Operation& operation : rule.operations) {
      if (std::ranges::all_of(operation.operands, has_value)) bind(operation.result);
      if ((operation.function == Function::Equal && std::ranges::any_of(operation.operands, has_value)) ||
          (operation.function == Function::Record && has_value(operation.result)))
        std::ranges::for_each(operation.operands, bind);
    }
    for (const Aggregate& aggregate : rule.aggregates) {
      if (trusts_aggregates || std::ranges::all_of(aggregate.keys, has_value))
        bind(Term::variable(aggregate.result));
    }
  }
  return is_bound;
}

std::vector<Variable> unbound_variables(const Rule& rule) {
  const std::vector<bool> is_bound = bound_variables(rule, false);
  std::vector<Variable> unbound;
  for_each_term(rule, [&](const Term& term) {
    if (term.is_variable() && !is_bound[term.value]) unbound.push_back(static_cast<Variable>(term.value));
  });
  for (const Aggregate& aggregate : rule.aggregates) {
    for (const Rule& inner : aggregate.rules)
      std::ranges::copy(unbound_variables(inner), std::back_inserter(unbound));
  }
  return unbound;
}

void substitute_constants(Rule& rule, std::vector<std::optional<u64>>& constants, Values& values) {
  const auto substitute = [&](Term& term) {
    if (term.is_variable() && constants[term.value]) term = Term::constant(*constants[term.value]);
  };
  std::vector<Operation> kept;
  for (Operation& operation : rule.operations) {
    std::ranges::for_each(operation.operands, substitute);
    if (operation.function != Function::Record ||
        std::ranges::any_of(operation.operands, &Term::is_variable)) {
      kept.push_back(std::move(operation));
      continue;
    }
    std::vector<u64> fields;
    fields.reserve(operation.operands.size());
    for (const Term& field : operation.operands) fields.push_back(field.value);
    constants[operation.result.value] = values.record(fields);
  }
  rule.operations = std::move(kept);
  for_each_term(rule, substitute);
  rule.variable_count = static_cast<u32>(constants.size());
  for (Aggregate& aggregate : rule.aggregates) {
    for (Rule& inner : aggregate.rules) substitute_constants(inner, constants, values);
  }
}

}  // namespace lockstep::datalog
