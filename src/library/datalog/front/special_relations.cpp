#include "library/datalog/front/special_relations.h"

#include <algorithm>

namespace lockstep::datalog {
namespace {

std::vector<Term> variables(Variable first, u32 count) {
  std::vector<Term> terms;
  terms.reserve(count);
  for (u32 i = 0; i < count; ++i) terms.push_back(Term::variable(first + i));
  return terms;
}

RelationId add_twin(Core& core, RelationId relation) {
  const RelationInfo original = core.relations[relation];
  const RelationId twin = core.add_hidden_relation(original.name, original.arity);
  core.relations[twin].types = original.types;
  return twin;
}

Atom shortcut(RelationId relation, std::vector<Term> terms) {
  return {relation, std::move(terms), true, none, true};
}

/// Requires a candidate's rank to be the least among the open ones with the same key.
Aggregate least_rank(Core& core, RelationId open, const std::vector<u32>& key, u32 clause) {
  const u32 width = core.relations[open].arity;
  const Variable rank = width - 1;
  const Variable group = 2 * width;
  const Term reversed = Term::variable(group + 1);
  std::vector<Term> rival = variables(width, width);
  std::vector<Term> keys;
  keys.reserve(key.size());
  for (const u32 column : key) keys.push_back(rival[column] = Term::variable(column));
  const RelationId groups =
      core.add_hidden_relation(std::string(core.relations[open].name), static_cast<u32>(key.size()));
  Rule fold{.head = {none, {Term::variable(group), reversed}},
            .atoms = {{groups, keys, false, group}, {open, rival}},
            .operations = {{Function::BitNot, Kind::Unsigned, {rival.back()}, reversed}},
            .variable_count = group + 2,
            .clause = clause};
  return {Function::Min, Kind::Unsigned, keys, rank, groups, {std::move(fold)}};
}

}  // namespace

void define_equivalence(Core& core, RelationId relation, u32 clause, std::vector<Rule>& rules) {
  const RelationId links = add_twin(core, relation);
  core.relations[relation].intake = links;
  const Term x = Term::variable(0);
  const Term y = Term::variable(1);
  const Term z = Term::variable(2);
  const auto add = [&](Atom head, std::vector<Atom> body) {
    rules.push_back(
        {.head = std::move(head), .atoms = std::move(body), .variable_count = 3, .clause = clause});
  };
  add({links, {y, x}}, {{links, {x, y}}});
  add({relation, {x, x}}, {{links, {x, y}}});
  add({relation, {x, y}}, {{links, {x, y}}});
  add({relation, {x, z}}, {{relation, {x, y}}, {links, {y, z}}});
}

void define_choice(Core& core, RelationId relation, const std::vector<std::vector<u32>>& keys, u32 clause) {
  const RelationId candidates = add_twin(core, relation);
  const std::string name = core.relations[relation].name;
  const u32 arity = core.relations[relation].arity;
  const RelationId ranked = core.add_hidden_relation(name, arity + 1);
  const RelationId open = core.add_hidden_relation(name, arity + 1);
  const std::vector<Term> row = variables(0, arity + 1);
  Choice choice{
      ranked,
      open,
      {.head = {open, row}, .atoms = {{ranked, row}}, .variable_count = arity + 1, .clause = clause},
      {.head = {relation, variables(0, arity)},
       .atoms = {{open, row}},
       .variable_count = arity + 1,
       .clause = clause},
      keys.size() == 1};
  for (const std::vector<u32>& key : keys) {
    std::vector<Term> taken(arity);
    for (const u32 column : key) taken[column] = row[column];
    choice.find_open.atoms.push_back(shortcut(relation, taken));
    choice.take_least.aggregates.push_back(least_rank(core, open, key, clause));
  }
  core.relations[relation].intake = candidates;
  core.relations[relation].choice = std::move(choice);
}

void add_subsumption(Core& core, Rule rule) {
  const RelationId relation = rule.head.relation;
  if (!core.relations[relation].subsumption) {
    const RelationId dominated = add_twin(core, relation);
    const RelationId rest = add_twin(core, relation);
    const u32 arity = core.relations[relation].arity;
    const std::vector<Term> row = variables(0, arity);
    core.relations[relation].subsumption = {dominated,
                                            {},
                                            {.head = {rest, row},
                                             .atoms = {{relation, row}, shortcut(dominated, row)},
                                             .variable_count = arity,
                                             .clause = rule.clause}};
  }
  Subsumption& subsumption = *core.relations[relation].subsumption;
  rule.head.relation = subsumption.dominated;
  subsumption.rules.push_back(std::move(rule));
}

void redirect_head(const Core& core, Rule& rule) {
  const RelationInfo& relation = core.relations[rule.head.relation];
  if (relation.intake == rule.head.relation) return;
  // A link between two members of one class would only cost time.
  if (!relation.choice) rule.atoms.push_back(shortcut(rule.head.relation, rule.head.terms));
  rule.head.relation = relation.intake;
}

void skip_dominated_tuples(const Core& core, u32 stratum, Rule& rule) {
  for (std::size_t i = 0, count = rule.atoms.size(); i < count; ++i) {
    const RelationInfo& relation = core.relations[rule.atoms[i].relation];
    if (relation.subsumption && relation.stratum == stratum && !rule.atoms[i].is_negated)
      rule.atoms.push_back(shortcut(relation.subsumption->dominated, rule.atoms[i].terms));
  }
}

}  // namespace lockstep::datalog
