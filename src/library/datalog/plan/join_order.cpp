// From each possible start, a greedy search takes the step that multiplies the frames least. The start with
// the lowest total wins. The estimates assume that columns are independent.
#include "library/datalog/plan/join_order.h"

#include <algorithm>
#include <limits>

namespace lockstep::datalog {
namespace {

using Form = Step::Form;

constexpr double never = std::numeric_limits<double>::infinity();
constexpr double last_of_all = 1e200;
constexpr double values_of_a_range = 100;
constexpr double share_that_passes_a_test = 0.5;
/// In the time of one frame. An index for a recursive rule serves many rounds.
constexpr double cost_of_indexing = 8;
constexpr double cost_of_indexing_for_rounds = 0.25;
constexpr std::size_t most_starts = 16;
/// In the time of one frame, for each row.
constexpr double cost_of_sorting = 32;
constexpr double share_between_two_bounds = 0.02;

std::vector<Step> steps_of(const Rule& rule) {
  std::vector<Step> steps;
  steps.reserve(rule.operations.size() + rule.atoms.size() + rule.aggregates.size());
  for (u32 i = 0; i < rule.operations.size(); ++i) steps.push_back({Form::Operation, i});
  for (u32 i = 0; i < rule.atoms.size(); ++i) steps.push_back({Form::Atom, i});
  for (u32 i = 0; i < rule.aggregates.size(); ++i) steps.push_back({Form::Aggregate, i});
  return steps;
}

std::vector<u32> uses_in_body(const Rule& rule) {
  std::vector<u32> uses(rule.variable_count);
  for (const Step& step : steps_of(rule))
    for_each_variable(rule, step, [&](Variable variable) { ++uses[variable]; });
  return uses;
}

class Search {
 public:
  Search(const Rule& rule, Statistics& statistics, double indexing)
      : rule_(rule),
        statistics_(statistics),
        indexing_(indexing),
        waiting_(steps_of(rule)),
        uses_(uses_in_body(rule)),
        is_ignored_(ignored_variables(rule)),
        is_bound_(rule.variable_count) {}

  void scan(u32 index) {
    const Atom& atom = rule_.atoms[index];
    const std::size_t position = rule_.operations.size() + index;
    cost_ = statistics_.rows(atom.relation) + statistics_.unprepared_rows(atom.relation, {});
    waiting_[position].is_scan = true;
    take(position, matches_of(atom));
  }

  void finish() {
    while (!waiting_.empty()) {
      const auto is_cheap = [&](const Step& step) { return is_cheap_now(step); };
      if (const auto cheap = std::ranges::find_if(waiting_, is_cheap); cheap != waiting_.end()) {
        cheap->span.reset();
        take(cheap - waiting_.begin(), binds(*cheap) ? 1 : share_that_passes_a_test);
        continue;
      }
      std::size_t best = 0;
      double least = never;
      for (std::size_t i = 0; i < waiting_.size(); ++i) {
        waiting_[i].span = span_of(waiting_[i]);
        const double price = fan_out(waiting_[i]) + preparation(waiting_[i]) / std::max(frames_, 1.0);
        if (price < least) best = i;
        least = std::min(least, price);
      }
      if (least == never) throw InternalError("a rule has a step that can never be taken");
      take(best, least >= last_of_all ? 1 : fan_out(waiting_[best]));
    }
  }

  double cost() const { return cost_; }
  std::vector<Step>& order() { return order_; }

 private:
  bool has_value(const Term& term) const { return !term.is_variable() || is_bound_[term.value]; }
  bool have_values(const std::vector<Term>& terms) const {
    return std::ranges::all_of(terms, [&](const Term& term) { return has_value(term); });
  }

  bool binds(const Step& step) const {
    bool has_new = false;
    for_each_variable(rule_, step, [&](Variable one) { has_new |= !is_bound_[one] && !is_ignored_[one]; });
    return has_new;
  }

  std::vector<u32> key_of(const Atom& atom) const {
    std::vector<u32> key;
    for (u32 column = 0; column < atom.terms.size(); ++column) {
      if (atom.terms[column].form != Term::Form::Wildcard && has_value(atom.terms[column]))
        key.push_back(column);
    }
    return key;
  }

  double matches_of(const Atom& atom) const {
    const double rows = statistics_.rows(atom.relation);
    double keys = 1;
    for (const u32 column : key_of(atom)) keys *= statistics_.distinct_values(atom.relation, column);
    return std::max(rows / std::max(keys, 1.0), 1.0);
  }

  Span bounds_of(const Atom& atom, u32 column) const {
    const auto is_own = [&](const Term& term) {
      return term.is_variable() && term.value == atom.terms[column].value;
    };
    Span span{column};
    for (u32 i = 0; i < rule_.operations.size(); ++i) {
      const Operation& test = rule_.operations[i];
      if ((test.function != Function::Less && test.function != Function::LessEqual) || runs_on_host(test))
        continue;
      if (is_own(test.operands[0]) && has_value(test.operands[1])) span.upper = i;
      if (is_own(test.operands[1]) && has_value(test.operands[0])) span.lower = i;
      if (span.lower == i || span.upper == i) span.kind = test.kind;
    }
    return span;
  }

  /// The operation that takes this variable as its first operand, if there is one.
  const Operation* applied(Function function, u64 variable) const {
    const auto found = std::ranges::find_if(rule_.operations, [&](const Operation& one) {
      return one.function == function && one.operands[0].is_variable() && one.operands[0].value == variable;
    });
    return found == rule_.operations.end() ? nullptr : &*found;
  }

  /// Only `min` and `max` take a sort key, and the former then complements it.
  Span::Need need_of(const Atom& atom, const Span& span) const {
    const u64 variable = atom.terms[span.column].value;
    const auto is_it = [&](const Term& term) { return term.is_variable() && term.value == variable; };
    const auto is_settled = [&](const Term& term) {
      return has_value(term) || is_it(term) || is_ignored_[term.value];
    };
    const Operation* key = applied(Function::SortKey, variable);
    const u32 known_uses = 1 + u32{span.lower != none} + u32{span.upper != none} + u32{key != nullptr};
    if (span.kind == Kind::Float || uses_[variable] != known_uses ||
        !std::ranges::all_of(atom.terms, is_settled) || std::ranges::any_of(rule_.head.terms, is_it) ||
        rule_.matches == Rule::Matches::Listed)
      return Span::Need::All;
    if (key == nullptr) return Span::Need::Any;
    return applied(Function::BitNot, key->result.value) != nullptr ? Span::Need::First : Span::Need::Last;
  }

  std::optional<Span> span_of(const Step& step) const {
    if (step.form != Form::Atom) return std::nullopt;
    const Atom& atom = rule_.atoms[step.index];
    if (atom.is_negated || atom.row != none || !statistics_.is_complete(atom.relation)) return std::nullopt;
    std::optional<Span> best;
    for (u32 column = 0; column < atom.terms.size(); ++column) {
      if (has_value(atom.terms[column])) continue;
      const Span span = bounds_of(atom, column);
      if ((span.lower != none && span.upper != none) || (!best && (span.lower != none || span.upper != none)))
        best = span;
    }
    if (!best) return std::nullopt;
    const double matches = matches_of(atom);
    if (matches < cost_of_sorting || frames_ * matches < cost_of_sorting * statistics_.rows(atom.relation))
      return std::nullopt;
    best->need = need_of(atom, *best);
    return best;
  }

  /// Whether the step can be taken, and gives at most one frame without holding up the others.
  bool is_cheap_now(const Step& step) const {
    if (step.form == Form::Aggregate) return false;
    if (step.form == Form::Atom) {
      const Atom& atom = rule_.atoms[step.index];
      return have_values(atom.terms) || (!atom.is_negated && atom.row == none && !binds(step));
    }
    const Operation& operation = rule_.operations[step.index];
    if (operation.function == Function::Equal)
      return has_value(operation.operands[0]) || has_value(operation.operands[1]);
    if (operation.function == Function::Record && has_value(operation.result)) return true;
    return have_values(operation.operands) && operation.function != Function::Range &&
           !makes_values(operation);
  }

  double fan_out(const Step& step) const {
    const auto if_needed = [&](u64 result) { return uses_[result] > 1 ? 1 : last_of_all; };
    if (step.span) {
      const bool is_narrow = step.span->lower != none && step.span->upper != none;
      const double share = is_narrow ? share_between_two_bounds : share_that_passes_a_test;
      return step.span->need == Span::Need::All ? std::max(share * matches_of(rule_.atoms[step.index]), 1.0)
                                                : 1;
    }
    if (step.form == Form::Atom)
      return rule_.atoms[step.index].is_negated ? never : matches_of(rule_.atoms[step.index]);
    if (step.form == Form::Aggregate) {
      const Aggregate& aggregate = rule_.aggregates[step.index];
      return have_values(aggregate.keys) ? if_needed(aggregate.result) : never;
    }
    const Operation& operation = rule_.operations[step.index];
    if (!have_values(operation.operands)) return never;
    return operation.function == Function::Range ? values_of_a_range : if_needed(operation.result.value);
  }

  double preparation(const Step& step) const {
    if (step.form != Form::Atom || step.is_scan) return 0;
    const Atom& atom = rule_.atoms[step.index];
    if (step.span) return indexing_ * statistics_.rows(atom.relation);
    const std::vector<u32> key = key_of(atom);
    return key.size() == atom.terms.size() ? 0 : indexing_ * statistics_.unprepared_rows(atom.relation, key);
  }

  void take(std::size_t position, double growth) {
    Step step = waiting_[position];
    waiting_.erase(waiting_.begin() + static_cast<std::ptrdiff_t>(position));
    step.fan_out = growth;
    step.frames = frames_;
    cost_ += preparation(step) + frames_;
    frames_ = std::min(frames_ * growth, 1e100);
    cost_ += frames_;
    for_each_variable(rule_, step, [&](Variable variable) { is_bound_[variable] = true; });
    order_.push_back(step);
  }

  const Rule& rule_;
  Statistics& statistics_;
  double indexing_;
  std::vector<Step> waiting_;
  std::vector<u32> uses_;
  std::vector<bool> is_ignored_;
  std::vector<bool> is_bound_;
  std::vector<Step> order_;
  double frames_ = 1;
  double cost_ = 0;
};

}  // namespace

void for_each_variable(const Rule& rule, const Step& step, const std::function<void(Variable)>& visit) {
  const auto visit_term = [&](const Term& term) {
    if (term.is_variable()) visit(static_cast<Variable>(term.value));
  };
  if (step.form == Form::Atom) {
    std::ranges::for_each(rule.atoms[step.index].terms, visit_term);
    if (rule.atoms[step.index].row != none) visit(rule.atoms[step.index].row);
  } else if (step.form == Form::Operation) {
    std::ranges::for_each(rule.operations[step.index].operands, visit_term);
    visit_term(rule.operations[step.index].result);
  } else {
    std::ranges::for_each(rule.aggregates[step.index].keys, visit_term);
    visit(rule.aggregates[step.index].result);
  }
}

std::vector<bool> ignored_variables(const Rule& rule) {
  const std::vector<u32> uses = uses_in_body(rule);
  std::vector<bool> is_ignored(rule.variable_count);
  for (Variable variable = 0; variable < rule.variable_count; ++variable)
    is_ignored[variable] = uses[variable] == 1 && rule.matches != Rule::Matches::Listed;
  for (const Term& term : rule.head.terms) {
    if (term.is_variable()) is_ignored[term.value] = false;
  }
  return is_ignored;
}

std::vector<Step> order_body(const Rule& rule, u32 first_atom, Statistics& statistics) {
  std::vector<u32> starts = {first_atom};
  for (u32 i = 0; first_atom == none && i < rule.atoms.size(); ++i) {
    if (!rule.atoms[i].is_negated && starts.size() <= most_starts) starts.insert(starts.end() - 1, i);
  }
  std::vector<Step> best;
  double least = never;
  for (const u32 start : starts) {
    Search search(rule, statistics, first_atom == none ? cost_of_indexing : cost_of_indexing_for_rounds);
    if (start != none) search.scan(start);
    search.finish();
    // Without a scan to start from, the same order takes one more launch.
    const double cost = search.cost() * (start == none ? 1.25 : 1);
    if (cost < least) best = std::move(search.order());
    least = std::min(least, cost);
  }
  return best;
}

}  // namespace lockstep::datalog
