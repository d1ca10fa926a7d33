#include "library/datalog/front/field_joins.h"

#include <algorithm>
#include <set>

namespace lockstep::datalog {
namespace {

using Variables = std::set<u64>;

void insert_variables(Variables& into, const std::vector<Term>& terms) {
  for (const Term& term : terms) {
    if (term.is_variable()) into.insert(term.value);
  }
}

/// The variables of an atom and of the records in it, with the operations that take those apart.
std::pair<Variables, std::vector<Operation>> parts_of(const Rule& rule, const Atom& atom) {
  Variables parts;
  insert_variables(parts, atom.terms);
  std::vector<Operation> taken;
  // Inner records come before the ones that hold them.
  for (auto operation = rule.operations.rbegin(); operation != rule.operations.rend(); ++operation) {
    if (operation->function != Function::Record || !operation->result.is_variable() ||
        !parts.contains(operation->result.value))
      continue;
    insert_variables(parts, operation->operands);
    taken.push_back(*operation);
  }
  return {std::move(parts), std::move(taken)};
}

bool depends_on(const std::vector<std::vector<RelationId>>& reads, RelationId reader, RelationId relation) {
  std::set<RelationId> seen = {reader};
  for (std::vector<RelationId> open = {reader}; !open.empty() && !seen.contains(relation);) {
    const RelationId next = open.back();
    open.pop_back();
    for (const RelationId read : reads[next]) {
      if (seen.insert(read).second) open.push_back(read);
    }
  }
  return seen.contains(relation);
}

}  // namespace

void add_field_relations(Core& core, std::vector<Rule>& rules) {
  std::vector<std::vector<RelationId>> reads(core.relations.size());
  bool counts_rounds = false;
  for (RelationId id = 0; id < reads.size(); ++id) {
    const RelationInfo& info = core.relations[id];
    reads[id].push_back(info.intake);
    counts_rounds |= info.choice || info.subsumption || info.size_limit != ~u64{0};
    if (!info.subsumption) continue;
    for (const Rule& rule : info.subsumption->rules)
      for_each_atom(rule, [&](const Atom& atom, bool) { reads[id].push_back(atom.relation); });
  }
  for (const Rule& rule : rules)
    for_each_atom(rule, [&](const Atom& atom, bool) { reads[rule.head.relation].push_back(atom.relation); });

  std::vector<Rule> added;
  for (Rule& rule : rules) {
    if (std::ranges::count(rule.operations, Function::Record, &Operation::function) == 0) continue;
    std::vector<Atom> atoms = rule.atoms;
    std::erase_if(atoms, [](const Atom& atom) { return atom.is_negated; });
    std::map<u64, u32> holders;
    for (const Atom& atom : atoms) {
      for (const u64 variable : parts_of(rule, atom).first) ++holders[variable];
    }
    for (const Atom& atom : atoms) {
      auto [parts, operations] = parts_of(rule, atom);
      Variables columns;
      insert_variables(columns, atom.terms);
      const bool joins_on_field =
          std::ranges::any_of(parts, [&](u64 part) { return holders[part] > 1 && !columns.contains(part); });
      // Inside a recursion the hidden relation is a round late, which a choice, a subsumption or a limit
      // could show.
      if (!joins_on_field || parts.size() > most_columns ||
          (counts_rounds && depends_on(reads, atom.relation, rule.head.relation)))
        continue;
      Atom fields{core.add_hidden_relation(std::string(core.relations[atom.relation].name),
                                           static_cast<u32>(parts.size())),
                  {}};
      for (const u64 part : parts) fields.terms.push_back(Term::variable(static_cast<Variable>(part)));
      added.push_back({.head = fields,
                       .atoms = {atom},
                       .operations = std::move(operations),
                       .variable_count = rule.variable_count,
                       .clause = rule.clause});
      fields.is_shortcut = true;
      rule.atoms.push_back(std::move(fields));
    }
  }
  std::ranges::move(added, std::back_inserter(rules));
}

}  // namespace lockstep::datalog
