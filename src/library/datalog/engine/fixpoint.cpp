#include "library/datalog/engine/fixpoint.h"

#include <fmt/core.h>

#include <algorithm>

#include "library/datalog/codes.h"
#include "library/datalog/engine/bounds.h"
#include "library/datalog/engine/pipeline.h"
#include "library/datalog/engine/sorting.h"
#include "library/datalog/plan/packing.h"
#include "runtime/codes.h"
#include "support/codes.h"
#include "support/stopwatch.h"
#include "support/text.h"

namespace lockstep::datalog {
namespace {

/// Whether no two matches of the rule give the same tuple, because the head has all the values that tell them
/// apart.
bool has_distinct_results(const Rule& rule) {
  const auto is_in_head = [&](const Term& term) {
    return !term.is_variable() || std::ranges::any_of(rule.head.terms, [&](const Term& kept) {
      return kept.is_variable() && kept.value == term.value;
    });
  };
  const auto is_kept = [&](const Atom& atom) {
    return atom.is_negated || std::ranges::all_of(atom.terms, is_in_head);
  };
  return std::ranges::all_of(rule.atoms, is_kept) &&
         std::ranges::count(rule.operations, Function::Range, &Operation::function) == 0;
}

class Fixpoint final : Supervisor {
 public:
  Fixpoint(Database& database, u32 number, const RunOptions& options, Profile& profile)
      : database_(database),
        core_(database.core),
        number_(number),
        stratum_(core_.strata[number]),
        options_(options),
        profile_(profile),
        growing_(stratum_.relations[0]) {}

  void run() {
    try {
      start();
      while (goes_on()) {
        ++round_;
        for (Pipeline& pipeline : recursive_) run_unless_covered(pipeline);
        end_round();
      }
      finish();
    } catch (...) {
      rethrow_naming(database_, growing_, clause_ == none ? SourceLocation() : core_.clauses[clause_]);
    }
  }

 private:
  Relation& relation(RelationId id) { return database_.relations[id]; }
  bool is_recursive(const Atom& atom) const {
    return !atom.is_negated && core_.relations[atom.relation].stratum == number_;
  }
  bool is_recursive(const Rule& rule) const {
    return std::ranges::any_of(rule.atoms, [&](const Atom& atom) { return is_recursive(atom); });
  }

  void add_versions(std::deque<Pipeline>& versions, const Rule& rule, u32 first_atom, u32 end_atom) {
    for (u32 i = first_atom; i < end_atom; ++i) {
      if (!is_recursive(rule.atoms[i])) continue;
      versions.emplace_back(database_, static_cast<Supervisor&>(*this), rule, i).remembers_frames =
          stratum_.ignores_rounds;
    }
  }

  void start() {
    std::set<RelationId> joined_with_itself;
    for (const Rule& rule : stratum_.rules) {
      const std::size_t before = recursive_.size();
      add_versions(recursive_, rule, 0, static_cast<u32>(rule.atoms.size()));
      if (recursive_.size() == before + 1) recursive_.back().may_run_ahead = stratum_.ignores_rounds;
      for (const Atom& atom : rule.atoms) {
        if (recursive_.size() > before + 1 && is_recursive(atom)) joined_with_itself.insert(atom.relation);
      }
    }
    for (const RelationId id : stratum_.relations) {
      const RelationInfo& info = core_.relations[id];
      growing_ = id;
      if (id < core_.declarations.size()) database_.load_facts(id, relation(info.intake));
      if (stratum_.ignores_rounds)
        relation(id).allow_matrix(!recursive_.empty() && !joined_with_itself.contains(id));
      if (!info.subsumption) continue;
      for (const Rule& rule : info.subsumption->rules) {
        add_versions(rejecting_, rule, 0, 1);
        add_versions(removing_, rule, 1, static_cast<u32>(rule.atoms.size()));
      }
    }
    for (const Rule& rule : stratum_.rules) {
      if (!is_recursive(rule)) run_once(rule);
    }
    bounds_.reset();
    end_round();
  }

  bool goes_on() {
    const auto has_delta = [&](RelationId id) { return relation(id).has_delta(); };
    const auto is_full = [&](RelationId id) { return relation(id).size() >= core_.relations[id].size_limit; };
    return !recursive_.empty() && std::ranges::any_of(stratum_.relations, has_delta) &&
           std::ranges::none_of(stratum_.relations, is_full);
  }

  void run_once(const Rule& rule) {
    Pipeline pipeline(database_, *this, rule);
    pipeline.has_distinct_results = relation(rule.head.relation).size() == 0 && has_distinct_results(rule);
    run_rule(pipeline);
    database_.forget_groups(rule);
  }

  /// If all tuples of an earlier atom are new, then that atom's version of the rule has found every match.
  void run_unless_covered(Pipeline& pipeline) {
    const std::vector<Atom>& atoms = pipeline.rule().atoms;
    const auto is_all_new = [&](const Atom& atom) {
      return is_recursive(atom) && relation(atom.relation).delta_begin() == 0;
    };
    if (relation(atoms[pipeline.delta_atom()].relation).has_delta() &&
        std::none_of(atoms.begin(), atoms.begin() + pipeline.delta_atom(), is_all_new))
      run_rule(pipeline);
  }

  void run_rule(Pipeline& pipeline) {
    growing_ = pipeline.rule().head.relation;
    clause_ = pipeline.rule().clause;
    line_ = &profile_[clause_];
    if (line_->relation.empty()) *line_ = {core_.clauses[clause_], core_.relations[growing_].name};
    const Stopwatch watch;
    const u64 before = relation(growing_).size();
    pipeline.run();
    line_->seconds += watch.seconds();
    line_->tuples += relation(growing_).size() - before;
  }

  /// Thin rounds are quickest on rows. A matrix goes back to those once it has had enough such rounds to pay
  /// for that.
  bool has_stayed_thin(const Relation& grown) {
    const Tuning& tuning = database_.kernels.tuning();
    const u64 added = grown.size() - grown.published();
    thin_rounds_ += added > 0 && added <= tuning.thin_rows ? 1 : 0;
    if (thin_rounds_ <= tuning.thin_rounds || thin_rounds_ * 4 * tuning.thin_rows < grown.size() ||
        added == 0)
      return false;
    thin_rounds_ = 0;
    return true;
  }

  void end_round() {
    for (const RelationId id : stratum_.relations) {
      Relation& grown = relation(id);
      grown.begin_round();
      if (grown.matrix() != nullptr && has_stayed_thin(grown)) {
        grown.become_rows();
      } else if (grown.matrix() == nullptr || !grown.repack_if_thin()) {
        grown.publish();
      }
    }
    if (stratum_.ignores_rounds) return;
    for (const RelationId id : stratum_.relations) {
      if (core_.relations[id].choice) choose(id);
    }
    // New tuples are judged first, so that of two that dominate each other the older one stays.
    for (std::deque<Pipeline>* phase : {&rejecting_, &removing_}) {
      for (Pipeline& pipeline : *phase) run_rule(pipeline);
      for (const Pipeline& pipeline : *phase) relation(pipeline.rule().head.relation).publish();
    }
  }

  void choose(RelationId id) {
    const Choice& choice = *core_.relations[id].choice;
    Relation& candidates = relation(core_.relations[id].intake);
    if (candidates.size() == 0) return;
    const u64 count = candidates.size();
    const u64 width = candidates.arity() + 1;
    const AnyBuffer ranked = sorted_rows(database_.kernels, candidates.rows(), candidates.arity(),
                                         order_of(kinds_of(core_, id)), true);
    candidates.clear();
    // With several keys, each pass may settle only the least candidate. So they are taken a window at a time,
    // and the window shrinks when it needs many passes.
    constexpr u64 few_passes = 4;
    const u64 narrowest = std::max<u64>(database_.kernels.tuning().batch / 256, 2);
    for (u64 first = 0, window = choice.has_one_key ? count : narrowest; first < count;) {
      const u64 part = std::min(window, count - first);
      relation(choice.ranked).insert(ranked.slice(first * width, part * width), part);
      relation(choice.ranked).publish();
      first += part;
      window = settle_ranked(id) <= few_passes ? 2 * window : std::max(window / 2, narrowest);
    }
  }

  /// Takes or rejects every ranked candidate, and gives the number of passes.
  u64 settle_ranked(RelationId id) {
    const Choice& choice = *core_.relations[id].choice;
    u64 passes = 0;
    for (bool may_have_more = true; may_have_more; ++passes) {
      Pipeline(database_, *this, choice.find_open).run();
      relation(choice.open).publish();
      may_have_more = relation(choice.open).size() > 0 && !choice.has_one_key;
      run_once(choice.take_least);
      relation(id).publish();
      std::swap(relation(choice.ranked), relation(choice.open));
      relation(choice.open).clear();
    }
    relation(choice.ranked).clear();
    return passes;
  }

  /// A hidden relation is, if it has a stratum and rules to itself.
  bool is_read_later(RelationId id) const {
    return id < core_.declarations.size() || (stratum_.relations.size() == 1 && !stratum_.rules.empty());
  }

  void finish() {
    for (const Rule& rule : stratum_.rules) database_.forget_groups(rule);
    for (const RelationId id : stratum_.relations) {
      const RelationInfo& info = core_.relations[id];
      growing_ = id;
      if (info.subsumption) {
        Pipeline(database_, *this, info.subsumption->keep_rest).run();
        relation(id).finish();
        std::swap(relation(id), relation(info.subsumption->keep_rest.head.relation));
      }
      if (is_read_later(id)) relation(id).finish();
    }
    for (const RelationId id : stratum_.relations) {
      if (!is_read_later(id)) relation(id).clear();
    }
  }

  Bounds& bounds() {
    if (bounds_) return *bounds_;
    std::vector<const Rule*> rules;
    for (const Rule& rule : stratum_.rules) {
      if (round_ == 0 || is_recursive(rule)) rules.push_back(&rule);
    }
    return bounds_.emplace(database_, rules);
  }
  Box box_of(const Rule& rule, const std::vector<Term>& terms) override {
    const auto is_rule = [&](const Rule& own) { return &own == &rule; };
    return stratum_.ignores_rounds && std::ranges::any_of(stratum_.rules, is_rule)
               ? bounds().of_terms(rule, terms)
               : Box();
  }
  Box box_of(RelationId id) override {
    return stratum_.ignores_rounds && core_.relations[id].stratum == number_ ? bounds().of_relation(id)
                                                                             : Box();
  }
  void review(RelationId id) override { relation(id).review(box_of(id), packing_costs(core_, id)); }

  void after_launch(u64 items) override {
    if (line_ != nullptr) line_->matches += items;
    if (options_.progress)
      options_.progress({core_.relations[growing_].name, relation(growing_).size(), round_});
  }

  Database& database_;
  const Core& core_;
  u32 number_;
  const Stratum& stratum_;
  const RunOptions& options_;
  Profile& profile_;
  /// A version of a rule for each atom that can have new tuples.
  std::deque<Pipeline> recursive_;
  std::deque<Pipeline> rejecting_;  ///< They find the new tuples that are dominated.
  std::deque<Pipeline> removing_;   ///< They find what the new tuples dominate.
  std::optional<Bounds> bounds_;
  u64 round_ = 0;
  u64 thin_rounds_ = 0;
  RelationId growing_;
  u32 clause_ = none;
  RuleProfile* line_ = nullptr;
};

}  // namespace

std::vector<Kind> kinds_of(const Core& core, RelationId relation) {
  std::vector<Kind> kinds;
  for (const TypeId type : core.relations[relation].types) kinds.push_back(core.kind_of(type));
  return kinds;
}

void rethrow_naming(const Database& database, RelationId relation, const SourceLocation& location) {
  std::string cause = "the host has no more";
  try {
    throw;
  } catch (const Error& error) {
    if (error.code() != codes::out_of_host_memory.id && error.code() != codes::out_of_device_memory.id) throw;
    cause = error.message();
  } catch (const std::bad_alloc&) {
    cause += " to give";
  }
  throw Error(codes::datalog_out_of_memory,
              fmt::format("{} outgrew the memory of `{}` at {} tuples: {}",
                          in_quotes(database.core.relations[relation].name), database.kernels.device().name(),
                          database.relations[relation].size(), cause),
              "check that its recursion ends, restrict its rules, or use a device with more memory.",
              location);
}

void clear_stratum(Database& database, u32 stratum) {
  for (const Rule& rule : database.core.strata[stratum].rules) database.forget_groups(rule);
  for (const RelationId id : database.core.strata[stratum].relations) {
    const RelationInfo& info = database.core.relations[id];
    database.relations[id].clear();
    if (info.choice) {
      database.relations[info.choice->ranked].clear();
      database.relations[info.choice->open].clear();
      database.forget_groups(info.choice->take_least);
    }
    if (!info.subsumption) continue;
    database.relations[info.subsumption->keep_rest.head.relation].clear();
    for (const Rule& rule : info.subsumption->rules) database.forget_groups(rule);
  }
}

void compute_stratum(Database& database, u32 stratum, const RunOptions& options, Profile& profile) {
  try {
    Fixpoint(database, stratum, options, profile).run();
  } catch (...) {
    clear_stratum(database, stratum);
    throw;
  }
}

}  // namespace lockstep::datalog
