#include "datalog/random_programs.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <utility>

namespace lockstep::testing {
namespace {

using Term = RandomProgram::Term;
using Atom = RandomProgram::Atom;
using Literal = RandomProgram::Literal;
using Rule = RandomProgram::Rule;
using Relation = RandomProgram::Relation;
using Tables = std::vector<std::set<Tuple>>;
using Bindings = std::map<i32, i32>;

class Generator {
 public:
  Generator(u32 seed, std::vector<Relation>& relations) : random_(seed), relations_(relations) {}

  u32 below(std::size_t bound) { return static_cast<u32>(random_() % bound); }
  i32 value() { return static_cast<i32>(below(7)) - 2; }

  Rule rule_for(u32 head) {
    const Relation& target = relations_[head];
    Rule rule{{head, {}}, {}};
    variables_ = 0;
    const u32 readable_levels = target.level + (target.form == Relation::Form::Least ? 0 : 1);
    for (u32 atoms = 1 + below(4); atoms > 0; --atoms)
      rule.body.push_back({Literal::Form::Atom, atom(readable_levels, true)});
    for (u32 conditions = below(3); conditions > 0 && variables_ > 0; --conditions)
      rule.body.push_back(condition(target.level));
    for (u32 column = 0; column < target.arity; ++column) {
      const bool is_constant = variables_ == 0 || below(8) == 0;
      rule.head.terms.push_back(is_constant ? Term{Term::Form::Constant, value()}
                                            : Term{Term::Form::Variable, bound()});
    }
    return rule;
  }

 private:
  i32 bound() { return static_cast<i32>(below(variables_)); }

  Atom atom(u32 levels, bool may_bind) {
    const auto count =
        std::ranges::count_if(relations_, [&](const Relation& one) { return one.level < levels; });
    // The later relations are the likelier, which makes more rules recursive.
    Atom made{std::max(below(count), below(count)), {}};
    for (u32 column = 0; column < relations_[made.relation].arity; ++column) {
      const u32 choice = below(12);
      if (choice == 0) {
        made.terms.push_back({Term::Form::Constant, value()});
      } else if (choice < 7 && may_bind && variables_ < 4) {
        made.terms.push_back({Term::Form::Variable, variables_++});
      } else {
        made.terms.push_back(choice < 3 || variables_ == 0 ? Term{Term::Form::Wildcard, 0}
                                                           : Term{Term::Form::Variable, bound()});
      }
    }
    return made;
  }

  Literal condition(u32 level) {
    Literal made{static_cast<Literal::Form>(1 + below(9)), atom(level, false), bound(), bound()};
    if (made.form >= Literal::Form::Sum && made.atom.terms.empty()) made.form = Literal::Form::Count;
    if (made.form >= Literal::Form::Sum)
      made.atom.terms[below(made.atom.terms.size())] = {Term::Form::Variable, made.a = 99};
    if (made.form >= Literal::Form::SumModulo) made.result = below(5) == 0 ? bound() : variables_++;
    return made;
  }

  std::mt19937 random_;
  std::vector<Relation>& relations_;
  i32 variables_ = 0;
};

std::string spelled(const Atom& atom) {
  std::vector<std::string> terms;
  terms.reserve(atom.terms.size());
  for (const Term& term : atom.terms)
    terms.push_back(term.form == Term::Form::Wildcard
                        ? "_"
                        : fmt::format("{}{}", term.form == Term::Form::Variable ? "v" : "", term.value));
  return fmt::format("r{}({})", atom.relation, fmt::join(terms, ", "));
}

std::string spelled(const Literal& one) {
  using enum Literal::Form;
  switch (one.form) {
    case Atom: return spelled(one.atom);
    case Negation: return "!" + spelled(one.atom);
    case Less: return fmt::format("v{} < v{}", one.a, one.b);
    case NotEqual: return fmt::format("v{} != v{}", one.a, one.b);
    case SumModulo: return fmt::format("v{} = (v{} + 2 * v{}) % 5", one.result, one.a, one.b);
    case Range: return fmt::format("v{} = range(v{} % 5, v{} % 5)", one.result, one.a, one.b);
    case Count: return fmt::format("v{} = (count : {}) % 6", one.result, spelled(one.atom));
    case Sum: return fmt::format("v{} = (sum v99 : {}) % 6", one.result, spelled(one.atom));
    default:
      return fmt::format("v{} = {} v99 : {{ {} }}", one.result, one.form == Min ? "min" : "max",
                         spelled(one.atom));
  }
}

bool assign(Bindings& bindings, i32 variable, i32 value) {
  return bindings.emplace(variable, value).first->second == value;
}

std::vector<Bindings> matches_of(const Atom& atom, const Tables& tables, const Bindings& given) {
  std::vector<Bindings> matches;
  for (const Tuple& tuple : tables[atom.relation]) {
    bool suits = true;
    for (std::size_t i = 0; i < tuple.size() && suits; ++i) {
      const Term& term = atom.terms[i];
      const auto known = term.form == Term::Form::Variable ? given.find(term.value) : given.end();
      suits = term.form == Term::Form::Constant ? term.value == tuple[i]
                                                : known == given.end() || known->second == tuple[i];
    }
    if (!suits) continue;
    Bindings bindings = given;
    for (std::size_t i = 0; i < tuple.size(); ++i)
      suits &= atom.terms[i].form != Term::Form::Variable || assign(bindings, atom.terms[i].value, tuple[i]);
    if (suits) matches.push_back(std::move(bindings));
  }
  return matches;
}

/// The values of a condition's result, or for a test one value if it holds.
std::vector<i32> results_of(const Literal& one, const Tables& tables, const Bindings& bindings) {
  using enum Literal::Form;
  if (one.form == Negation) return std::vector<i32>(matches_of(one.atom, tables, bindings).empty() ? 1 : 0);
  if (one.form == Count) return {static_cast<i32>(matches_of(one.atom, tables, bindings).size() % 6)};
  std::vector<i32> values;
  if (one.form > Count) {
    i32 sum = 0;
    for (const Bindings& match : matches_of(one.atom, tables, bindings))
      sum += values.emplace_back(match.at(one.a));
    if (one.form == Sum) return {sum % 6};
    return values.empty()
               ? values
               : std::vector{one.form == Min ? std::ranges::min(values) : std::ranges::max(values)};
  }
  const i32 a = bindings.at(one.a);
  const i32 b = bindings.at(one.b);
  if (one.form == SumModulo) return {(a + 2 * b) % 5};
  if (one.form != Range) return std::vector<i32>((one.form == Less ? a < b : a != b) ? 1 : 0);
  for (i32 x = a % 5; x != b % 5; x += a % 5 < b % 5 ? 1 : -1) values.push_back(x);
  return values;
}

/// Atoms read `growing`, and negations and aggregates read `finished`.
void derive(const Rule& rule, const Tables& growing, const Tables& finished, Tables& derived) {
  std::set<Bindings> all = {{}};
  for (const Literal& literal : rule.body) {
    for (const Bindings& bindings : std::exchange(all, {})) {
      if (literal.form == Literal::Form::Atom) {
        for (Bindings& match : matches_of(literal.atom, growing, bindings)) all.insert(std::move(match));
        continue;
      }
      for (const i32 value : results_of(literal, finished, bindings)) {
        Bindings more = bindings;
        if (literal.form < Literal::Form::SumModulo || assign(more, literal.result, value)) all.insert(more);
      }
    }
  }
  for (const Bindings& bindings : all) {
    Tuple tuple;
    for (const Term& term : rule.head.terms)
      tuple.push_back(term.form == Term::Form::Constant ? term.value : bindings.at(term.value));
    derived[rule.head.relation].insert(tuple);
  }
}

void add_equivalences(const std::set<Tuple>& known, std::set<Tuple>& derived) {
  for (const Tuple& pair : known) {
    derived.insert({{pair[0], pair[0]}, {pair[1], pair[0]}});
    for (const Tuple& next : known) {
      if (next[0] == pair[1]) derived.insert({pair[0], next[1]});
    }
  }
}

}  // namespace

RandomProgram::RandomProgram(u32 seed) {
  Generator generator(seed, relations_);
  for (u32 level = 0; level < 4; ++level) {
    const auto form =
        static_cast<Relation::Form>(level == 0 || generator.below(2) == 0 ? 0 : generator.below(4));
    for (u32 count = form == Relation::Form::Plain ? 2 : 1; count > 0; --count) {
      constexpr std::array arities = {0U, 1U, 1U, 2U, 2U, 2U, 2U, 3U, 3U};
      const u32 arity = form == Relation::Form::Plain ? arities[generator.below(arities.size())] : 2;
      Relation& relation = relations_.emplace_back(Relation{form, arity, level, {}});
      for (u32 facts = generator.below(level == 0 ? 25 : 4); facts > 0; --facts) {
        Tuple fact(arity);
        for (i32& value : fact) value = generator.value();
        relation.facts.insert(fact);
      }
    }
  }
  for (u32 head = 2; head < relations_.size(); ++head) {
    for (u32 rules = 1 + generator.below(3); rules > 0; --rules) rules_.push_back(generator.rule_for(head));
  }
}

std::string RandomProgram::source() const {
  std::string text;
  for (u32 id = 0; id < relations_.size(); ++id) {
    constexpr std::array columns = {"", "a: number", "a: number, b: number",
                                    "a: number, b: number, c: number"};
    constexpr std::array qualifiers = {"", " eqrel", " choice-domain a, b", ""};
    const Relation& relation = relations_[id];
    text += fmt::format(".decl r{}({}){}\n", id, columns[relation.arity],
                        qualifiers[static_cast<u8>(relation.form)]);
    for (const Tuple& fact : relation.facts) text += fmt::format("r{}({}). ", id, fmt::join(fact, ", "));
    if (relation.form == Relation::Form::Least) text += fmt::format("r{0}(a, b) <= r{0}(a, c) :- c < b.", id);
    text += "\n";
  }
  for (const Rule& rule : rules_) {
    text += spelled(rule.head) + " :- ";
    for (const Literal& literal : rule.body)
      text += spelled(literal) + (&literal == &rule.body.back() ? ".\n" : ", ");
  }
  return text;
}

Tables RandomProgram::evaluate() const {
  Tables tables(relations_.size());
  for (u32 level = 0; level <= relations_.back().level; ++level) {
    for (Tables before; before != tables;) {
      before = tables;
      Tables derived(relations_.size());
      for (const Rule& rule : rules_) {
        if (relations_[rule.head.relation].level == level) derive(rule, before, before, derived);
      }
      for (u32 id = 0; id < relations_.size(); ++id) {
        const Relation& relation = relations_[id];
        if (relation.level != level) continue;
        derived[id].insert(relation.facts.begin(), relation.facts.end());
        if (relation.form == Relation::Form::Equivalence) add_equivalences(before[id], derived[id]);
        for (const Tuple& tuple : derived[id]) {
          const auto excludes = [&](const Tuple& kept) {
            return relation.form >= Relation::Form::Choice &&
                   (kept[0] == tuple[0] || (relation.form == Relation::Form::Choice && kept[1] == tuple[1]));
          };
          if (relation.form < Relation::Form::Choice || std::ranges::none_of(tables[id], excludes))
            tables[id].insert(tuple);
        }
      }
    }
  }
  return tables;
}

std::vector<std::map<Tuple, u32>> RandomProgram::heights() const {
  const Tables finished = evaluate();
  std::vector<std::map<Tuple, u32>> heights(relations_.size());
  Tables known(relations_.size());
  for (u32 height = 0; known != finished; ++height) {
    Tables derived(relations_.size());
    for (const Rule& rule : rules_) derive(rule, known, finished, derived);
    for (u32 id = 0; id < relations_.size(); ++id) {
      derived[id].insert(relations_[id].facts.begin(), relations_[id].facts.end());
      if (relations_[id].form == Relation::Form::Equivalence) add_equivalences(known[id], derived[id]);
    }
    for (u32 id = 0; id < relations_.size(); ++id) {
      for (const Tuple& tuple : derived[id]) {
        if (finished[id].contains(tuple) && known[id].insert(tuple).second) heights[id][tuple] = height;
      }
    }
  }
  return heights;
}

}  // namespace lockstep::testing
