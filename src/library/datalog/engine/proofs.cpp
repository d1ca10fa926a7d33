#include "library/datalog/engine/proofs.h"

#include <algorithm>

#include "library/datalog/engine/pipeline.h"
#include "library/datalog/value_text.h"

namespace lockstep::datalog {
namespace {

using Tuple = std::vector<u64>;
using Reason = ProofStep::Reason;

struct Shadow {
  RelationId relation = none;
  std::vector<std::pair<u32, u64>> sizes;  ///< After each round in which it grew.

  u32 height_of(u64 row) const {
    return std::ranges::upper_bound(sizes, row, {}, &std::pair<u32, u64>::second)->first;
  }
  u64 rows_below(u32 height) const {
    const auto after = std::ranges::lower_bound(sizes, height, {}, &std::pair<u32, u64>::first);
    return after == sizes.begin() ? 0 : (after - 1)->second;
  }
};

/// A rule over shadows. Its first atoms are the premises, and those behind them only restrict it.
struct Derivation {
  RelationId head = none;
  std::vector<RelationId> premises;
  Rule forward;
  /// Its first atom gives the head's tuple, and for each positive premise the number of rows that are low
  /// enough. It yields the premises' values, and then their row numbers.
  Rule backward;
  std::unique_ptr<Pipeline> search;
};

class Prover final : Supervisor {
 public:
  explicit Prover(Database& database)
      : database_(database), core_(database.core), own_relations_(database.relations.size()) {}
  Prover(const Prover&) = delete;
  Prover& operator=(const Prover&) = delete;
  ~Prover() override {
    while (database_.relations.size() > own_relations_) database_.relations.pop_back();
    for (const Derivation& derivation : derivations_) database_.forget_groups(derivation.forward);
  }

  std::vector<ProofStep> run(RelationId goal, const Tuple& tuple) {
    if (!find_row(goal, tuple)) return {};
    add_shadows(goal);
    step_for(goal, tuple, find_heights(goal, tuple));
    for (u32 step = 0; step < steps_.size(); ++step) {
      if (steps_[step].height > 0) justify(step);
    }
    return std::move(steps_);
  }

 private:
  Relation& relation(RelationId id) { return database_.relations[id]; }
  RelationId declared(RelationId id) const { return core_.find_relation(core_.relations[id].name); }

  /// For a relation that does not keep all that is derived, the one with the tuples that it ever had.
  RelationId filter_of(RelationId id) const {
    const RelationInfo& info = core_.relations[id];
    if (info.subsumption) return info.subsumption->keep_rest.head.relation;
    return core_.strata[info.stratum].ignores_rounds ? none : id;
  }

  void run_once(const Rule& rule, const Consumer* consumer = nullptr) {
    Pipeline(database_, *this, rule).run(consumer);
  }

  std::optional<u64> find_row(RelationId id, const Tuple& tuple) {
    Rule query{.head = {none, {Term::variable(0)}}, .atoms = {{id, {}, false, 0}}, .variable_count = 1};
    for (const u64 word : tuple) query.atoms[0].terms.push_back(Term::constant(word));
    std::optional<u64> row;
    const Consumer take = [&](const AnyBuffer& frames, u64) { row = Words(frames)[0]; };
    run_once(query, &take);
    return row;
  }

  RelationId shadow_of(RelationId id) {
    const auto [entry, is_new] = shadows_.try_emplace(id);
    if (is_new) {
      entry->second.relation = database_.add_relation(core_.relations[id].arity);
      shadowed_.push_back(id);
    }
    return entry->second.relation;
  }

  void load_shadow(RelationId id) {
    const u32 arity = core_.relations[id].arity;
    if (filter_of(id) == none) return database_.load_facts(id, relation(shadow_of(id)));
    const RelationId facts = database_.add_relation(arity);
    database_.load_facts(id, relation(facts));
    relation(facts).publish();
    std::vector<Term> row;
    row.reserve(arity);
    for (u32 column = 0; column < arity; ++column) row.push_back(Term::variable(column));
    run_once({.head = {shadow_of(id), row},
              .atoms = {{facts, row}, {filter_of(id), row}},
              .variable_count = arity});
  }

  void add_derivation(RelationId head, const Rule& rule) {
    Derivation& derivation = derivations_.emplace_back(Derivation{head, {}, rule, {}, nullptr});
    Rule& forward = derivation.forward;
    std::erase_if(forward.atoms, [](const Atom& atom) { return atom.is_shortcut; });
    forward.head.relation = shadow_of(head);
    for (std::size_t i = 0, count = forward.atoms.size(); i < count; ++i) {
      const RelationId premise = derivation.premises.emplace_back(declared(forward.atoms[i].relation));
      if (forward.atoms[i].is_negated) continue;
      forward.atoms[i].relation = shadow_of(premise);
      // Later strata never see a dominated tuple.
      if (core_.relations[premise].subsumption &&
          core_.relations[premise].stratum != core_.relations[head].stratum)
        forward.atoms.push_back({premise, forward.atoms[i].terms});
    }
    derivation.backward = forward;
    if (filter_of(head) != none) forward.atoms.push_back({filter_of(head), forward.head.terms});
    reverse(derivation);
  }

  void reverse(Derivation& derivation) {
    Rule& rule = derivation.backward;
    Atom goal{none, std::exchange(rule.head, {}).terms};
    std::vector<Term> rows;
    for (std::size_t i = 0; i < derivation.premises.size(); ++i) {
      Atom& atom = rule.atoms[i];
      for (const Term& term : atom.terms)
        rule.head.terms.push_back(term.form == Term::Form::Wildcard ? Term::constant(0) : term);
      if (atom.is_negated) continue;
      atom.row = rule.variable_count++;
      rows.push_back(Term::variable(atom.row));
      goal.terms.push_back(Term::variable(rule.variable_count++));
      rule.operations.push_back({Function::Less, Kind::Unsigned, {rows.back(), goal.terms.back()}, {}});
    }
    rule.head.terms.insert(rule.head.terms.end(), rows.begin(), rows.end());
    goal.relation = database_.add_relation(static_cast<u32>(goal.terms.size()));
    rule.atoms.insert(rule.atoms.begin(), std::move(goal));
    derivation.search = std::make_unique<Pipeline>(database_, static_cast<Supervisor&>(*this), rule, 0);
  }

  void add_shadows(RelationId goal) {
    shadow_of(goal);
    for (std::size_t next = 0; next < shadowed_.size(); ++next) {
      const RelationId id = shadowed_[next];
      load_shadow(id);
      for (const Rule& rule : core_.strata[core_.relations[id].stratum].rules) {
        if (rule.head.relation == id || rule.head.relation == core_.relations[id].intake)
          add_derivation(id, rule);
      }
    }
  }

  /// Runs rounds until the goal appears, and gives its height.
  u32 find_heights(RelationId goal, const Tuple& tuple) {
    std::deque<Pipeline> versions;
    std::vector<const Rule*> without_premises;
    for (const Derivation& derivation : derivations_) {
      const std::size_t before = versions.size();
      for (u32 i = 0; i < derivation.premises.size(); ++i) {
        if (!derivation.forward.atoms[i].is_negated)
          versions.emplace_back(database_, static_cast<Supervisor&>(*this), derivation.forward, i);
      }
      if (versions.size() == before) without_premises.push_back(&derivation.forward);
    }
    for (u32 round = 0;; ++round) {
      bool has_grown = false;
      for (auto& [id, shadow] : shadows_) {
        Relation& rows = relation(shadow.relation);
        rows.begin_round();
        rows.publish();
        if (rows.has_delta()) shadow.sizes.emplace_back(round, rows.size());
        has_grown |= rows.has_delta();
      }
      if (relation(shadow_of(goal)).has_delta() && find_row(shadow_of(goal), tuple)) return round;
      if (!has_grown && round > 0) throw InternalError("a derived tuple has no proof");
      for (Pipeline& pipeline : versions) pipeline.run();
      for (const Rule* rule : std::exchange(without_premises, {})) run_once(*rule);
    }
  }

  std::string spell(RelationId id, const Tuple& tuple, const Atom* negated) const {
    std::string text = (negated != nullptr ? "!" : "") + core_.relations[id].name + "(";
    for (std::size_t column = 0; column < tuple.size(); ++column) {
      if (column > 0) text += ", ";
      if (negated != nullptr && negated->terms[column].form == Term::Form::Wildcard) {
        text += '_';
      } else {
        append_value(text, core_, database_.facts.values, core_.relations[id].types[column],
                     database_.ranks.decode(id, static_cast<u32>(column), tuple[column]), Quoting::Always);
      }
    }
    return text + ")";
  }

  u32 step_for(RelationId id, const Tuple& tuple, u32 height, const Atom* negated = nullptr) {
    std::string text = spell(id, tuple, negated);
    const auto [entry, is_new] = known_.try_emplace(text, steps_.size());
    if (is_new) {
      steps_.push_back({std::move(text),
                        negated != nullptr ? Reason::Absent
                        : height == 0      ? Reason::Fact
                                           : Reason::Rule,
                        height,
                        {},
                        {}});
      tuples_.emplace_back(id, tuple);
    }
    return entry->second;
  }

  std::optional<Tuple> least_match(Derivation& derivation, const Tuple& tuple, u32 height) {
    Words goal(core_.values.word_bits());
    for (const u64 word : tuple) goal.push_back(word);
    for (std::size_t i = 0; i < derivation.premises.size(); ++i) {
      if (!derivation.forward.atoms[i].is_negated)
        goal.push_back(shadows_[derivation.premises[i]].rows_below(height));
    }
    Relation& goals = relation(derivation.backward.atoms[0].relation);
    goals.clear();
    goals.insert(
        goal.size() == 0 ? database_.kernels.no_words() : database_.kernels.device().upload(goal.span()), 1);
    goals.publish();
    std::optional<Tuple> least;
    Tuple match(derivation.backward.head.terms.size());
    const Consumer take = [&](const AnyBuffer& frames, u64 count) {
      const Words words(frames);
      for (u64 frame = 0; frame < count; ++frame) {
        for (std::size_t k = 0; k < match.size(); ++k) match[k] = words[frame * match.size() + k];
        if (!least || match < *least) least = match;
      }
    };
    derivation.search->run(&take);
    return least;
  }

  void justify(u32 step) {
    const auto [id, tuple] = std::pair(tuples_[step]);
    for (Derivation& derivation : derivations_) {
      const std::optional<Tuple> match =
          derivation.head == id ? least_match(derivation, tuple, steps_[step].height) : std::nullopt;
      if (!match) continue;
      auto value = match->begin();
      auto row = value;
      for (const RelationId premise : derivation.premises) row += core_.relations[premise].arity;
      for (std::size_t i = 0; i < derivation.premises.size(); ++i) {
        const RelationId premise = derivation.premises[i];
        const Atom& atom = derivation.forward.atoms[i];
        const Tuple values(value, value + core_.relations[premise].arity);
        value += core_.relations[premise].arity;
        const u32 found = atom.is_negated ? step_for(premise, values, 0, &atom)
                                          : step_for(premise, values, shadows_[premise].height_of(*row++));
        steps_[step].premises.push_back(found);
      }
      steps_[step].rule = core_.clauses[derivation.forward.clause];
      return;
    }
    throw InternalError("no rule derives a tuple from lower ones");
  }

  Database& database_;
  const Core& core_;
  std::size_t own_relations_;
  std::map<RelationId, Shadow> shadows_;
  std::vector<RelationId> shadowed_;
  std::deque<Derivation> derivations_;
  std::vector<ProofStep> steps_;
  std::vector<std::pair<RelationId, Tuple>> tuples_;  ///< Of each step.
  std::map<std::string, u32> known_;
};

}  // namespace

std::vector<ProofStep> prove(Database& database, RelationId relation, const std::vector<u64>& tuple) {
  Tuple held;
  for (const u64 value : tuple) {
    const std::optional<u64> word = database.ranks.encode(relation, static_cast<u32>(held.size()), value);
    if (!word) return {};
    held.push_back(*word);
  }
  return Prover(database).run(relation, held);
}

}  // namespace lockstep::datalog
