#include "library/datalog/plan/domains.h"

#include <algorithm>
#include <numeric>

namespace lockstep::datalog {
namespace {

/// A union-find over all columns and variables. Node 0 stands for the values that must stay as they are.
class DomainFinder {
 public:
  explicit DomainFinder(const Core& core) {
    for (const RelationInfo& relation : core.relations) first_column_.push_back(add_nodes(relation.arity));
    for (RelationId id = 0; id < core.relations.size(); ++id) {
      const RelationInfo& relation = core.relations[id];
      for (u32 column = 0; column < relation.types.size(); ++column) {
        read_as(first_column_[id] + column, core.kind_of(relation.types[column]));
        // Candidates reach such a relation by a sort, and not by a rule.
        if (relation.choice) unite(first_column_[id] + column, first_column_[relation.intake] + column);
      }
      if (!relation.subsumption) continue;
      for (const Rule& rule : relation.subsumption->rules) add_rule(rule);
    }
    for (const Stratum& stratum : core.strata) {
      for (const Rule& rule : stratum.rules) add_rule(rule);
    }
    std::map<u32, Kind> kind_of_root;
    for (const auto& [node, kind] : readings_) {
      if (kind_of_root.try_emplace(root(node), kind).first->second != kind) unite(node, fixed);
    }
  }

  u32 domain_of(RelationId relation, u32 column) {
    const u32 domain = root(first_column_[relation] + column);
    return domain == fixed ? none : domain;
  }

 private:
  static constexpr u32 fixed = 0;

  u32 add_nodes(u32 count) {
    const auto first = static_cast<u32>(parents_.size());
    parents_.resize(first + count);
    std::iota(parents_.begin() + first, parents_.end(), first);
    return first;
  }
  u32 root(u32 node) {
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return node;
  }
  void unite(u32 a, u32 b) {
    const u32 low = std::min(root(a), root(b));
    parents_[std::max(root(a), root(b))] = low;
  }
  /// Ranks keep the order of one kind.
  void read_as(u32 node, Kind kind) {
    readings_.emplace_back(node, kind);
    if (kind == Kind::Float || kind == Kind::Record) unite(node, fixed);
  }

  void add_rule(const Rule& rule) {
    const u32 first_variable = add_nodes(rule.variable_count);
    const auto node_of = [&](const Term& term) {
      return term.is_variable() ? first_variable + static_cast<u32>(term.value) : fixed;
    };
    const auto add_atom = [&](const Atom& atom) {
      for (u32 column = 0; column < atom.terms.size(); ++column) {
        if (atom.terms[column].form != Term::Form::Wildcard)
          unite(node_of(atom.terms[column]),
                atom.relation == none ? fixed : first_column_[atom.relation] + column);
      }
    };
    add_atom(rule.head);
    std::ranges::for_each(rule.atoms, add_atom);
    for (const Operation& operation : rule.operations) {
      const bool is_ordering =
          operation.function == Function::Less || operation.function == Function::LessEqual;
      const bool is_equality =
          operation.function == Function::Equal || operation.function == Function::NotEqual;
      const bool compares = is_equality || (is_ordering && !runs_on_host(operation));
      for (const Term& operand : operation.operands)
        unite(node_of(operand), compares ? node_of(operation.operands[0]) : fixed);
      unite(node_of(operation.result), fixed);
      if (is_ordering) read_as(node_of(operation.operands[0]), operation.kind);
    }
    for (const Aggregate& aggregate : rule.aggregates) {
      add_atom({aggregate.groups, aggregate.keys});
      unite(first_variable + aggregate.result, fixed);
      for (const Rule& inner : aggregate.rules) add_rule(inner);
    }
  }

  std::vector<u32> parents_ = {fixed};
  std::vector<u32> first_column_;
  std::vector<std::pair<u32, Kind>> readings_;
};

}  // namespace

std::vector<std::vector<u32>> find_domains(const Core& core) {
  DomainFinder finder(core);
  std::vector<std::vector<u32>> domains(core.declarations.size());
  for (RelationId id = 0; id < domains.size(); ++id) {
    for (u32 column = 0; column < core.relations[id].arity; ++column)
      domains[id].push_back(finder.domain_of(id, column));
  }
  return domains;
}

}  // namespace lockstep::datalog
