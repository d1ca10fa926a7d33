#include "library/datalog/plan/packing.h"

#include <algorithm>

namespace lockstep::datalog {
namespace {

/// A packed copy with fewer tuples in an entry saves less than it costs.
constexpr double least_density = 2;
constexpr double uses_that_repay_a_list = 32;

/// Whether the next use of a variable that step `now` binds can take it packed.
bool stays_packed(const Rule& rule, const std::vector<Step>& order, u32 now, const Term& term, Forms& forms) {
  std::vector<bool> is_bound(rule.variable_count);
  for (u32 i = 0; i < order.size(); ++i) {
    bool uses_it = false;
    bool binds = false;
    for_each_variable(rule, order[i], [&](Variable variable) {
      uses_it |= variable == term.value;
      binds |= !is_bound[variable];
      is_bound[variable] = true;
    });
    if (i <= now || !uses_it) continue;
    if (order[i].form == Step::Form::Atom) {
      const Atom& atom = rule.atoms[order[i].index];
      const u32 packed = forms.packed_column(atom.relation);
      return !binds || (packed != none && occurrences({atom.terms[packed]}, term) == 1);
    }
    if (order[i].form != Step::Form::Operation || !is_test_of_masks(rule.operations[order[i].index]))
      return false;
  }
  const u32 packed = rule.head.relation == none ? none : forms.packed_column(rule.head.relation);
  return packed != none && occurrences({rule.head.terms[packed]}, term) == 1;
}

/// What one rule would pay, relative to carrying the packed column along.
double cost_in(const Core& core, const Rule& rule, u32 column) {
  constexpr double from_another_relation = 1.5;
  constexpr double from_the_last_join = 6;
  constexpr double one_by_one = 8;
  const Term& term = rule.head.terms[column];
  const auto needs_values = [&](const Operation& one) {
    return occurrences(one.operands, term) > 0 && !is_test_of_masks(one);
  };
  if (occurrences(rule.head.terms, term) != 1 || std::ranges::any_of(rule.operations, needs_values))
    return one_by_one;
  u32 uses = 0;
  bool is_recursive = false;
  for (const Atom& atom : rule.atoms) {
    if (atom.is_negated || occurrences(atom.terms, term) == 0) continue;
    if (atom.relation == rule.head.relation && occurrences({atom.terms[column]}, term) == 1) return 1;
    is_recursive |= core.relations[atom.relation].stratum == core.relations[rule.head.relation].stratum;
    ++uses;
  }
  if (uses != 1) return one_by_one;
  const bool reads_head = std::ranges::count(rule.atoms, rule.head.relation, &Atom::relation) != 0;
  return is_recursive && !reads_head ? from_another_relation : from_the_last_join;
}

}  // namespace

bool is_test_of_masks(const Operation& operation) {
  const bool is_ordering = operation.function == Function::Less || operation.function == Function::LessEqual;
  return operation.function == Function::NotEqual || (is_ordering && operation.kind == Kind::Number);
}

u32 occurrences(const std::vector<Term>& terms, const Term& term) {
  const auto is_same = [&](const Term& other) { return other.is_variable() && other.value == term.value; };
  return term.is_variable() ? static_cast<u32>(std::ranges::count_if(terms, is_same)) : 0;
}

u32 choose_packing(const Rule& rule, const std::vector<Step>& order, u32 now, const StageBuilder& state,
                   Forms& forms) {
  const Step& step = order[now];
  const Atom& atom = rule.atoms[step.index];
  const u32 own = forms.packed_column(atom.relation);
  const bool is_test =
      std::ranges::all_of(atom.terms, [&](const Term& term) { return state.has_value(term); });
  if (atom.row != none) return is_test ? own : none;
  const auto is_dense_copy = [&](u32 column) {
    return forms.is_worth_packing(atom.relation, step.frames * step.fan_out) &&
           forms.density(atom.relation, column) >= least_density;
  };
  // The relation's own packing comes first, since it needs no copy.
  std::vector<u32> columns;
  for (u32 column = 0; column < atom.terms.size(); ++column) {
    if (occurrences(atom.terms, atom.terms[column]) == 1)
      columns.insert(column == own ? columns.begin() : columns.end(), column);
  }
  for (const u32 column : columns) {
    if (!state.is_packed(atom.terms[column]) || (atom.is_negated && !is_test)) continue;
    if (column == own ||
        (is_test ? forms.is_worth_packing(atom.relation, step.frames) : is_dense_copy(column)))
      return column;
  }
  if (is_test) return forms.column_for_tests(atom.relation);
  for (const u32 column : columns) {
    if (state.has_value(atom.terms[column]) || !stays_packed(rule, order, now, atom.terms[column], forms))
      continue;
    if (column == own || is_dense_copy(column)) return column;
  }
  if (own == none || state.has_value(atom.terms[own])) return none;
  // If the values are needed at once, and each many times over, it is cheaper to unpack the relation than the
  // frames.
  const bool is_last_join =
      std::none_of(order.begin() + now + 1, order.end(), [](const Step& later) { return later.fan_out > 1; });
  const bool is_needed = atom.terms[own].is_variable() && state.last_use(atom.terms[own]) > now;
  const bool is_read_often =
      forms.is_worth_packing(atom.relation, step.frames * step.fan_out / uses_that_repay_a_list);
  return is_last_join && is_needed && is_read_often ? none : own;
}

std::vector<double> packing_costs(const Core& core, RelationId relation) {
  const RelationInfo& info = core.relations[relation];
  const auto is_recursive = [&](const Atom& atom) {
    return core.relations[atom.relation].stratum == info.stratum;
  };
  std::vector<double> costs(info.arity);
  double rules = 0;
  for (const Rule& rule : core.strata[info.stratum].rules) {
    if (rule.head.relation != relation) continue;
    // The rules that run only once are the smaller part of the work.
    const double share = std::ranges::any_of(rule.atoms, is_recursive) ? 1 : 0.01;
    for (u32 column = 0; column < info.arity; ++column) costs[column] += share * cost_in(core, rule, column);
    rules += share;
  }
  for (double& cost : costs) cost = rules == 0 ? 1 : cost / rules;
  return costs;
}

}  // namespace lockstep::datalog
