#include "library/datalog/front/warnings.h"

#include <fmt/core.h>

#include <set>

#include "support/text.h"

namespace lockstep::datalog {
namespace {

constexpr std::size_t most_warnings = 20;

using Position = std::pair<u32, u32>;
using Uses = std::map<std::string_view, std::set<Position>>;

void note_uses(const Node& node, Uses& uses) {
  if (node.form == Node::Form::Variable) uses[node.text].emplace(node.place.text, node.place.offset);
  for (const Node& child : node.children) note_uses(child, uses);
}

void add_warning(std::vector<std::string>& warnings, const SourceLocation& location,
                 const std::string& message) {
  if (warnings.size() < most_warnings)
    warnings.push_back(fmt::format("{}{}: {}", location.file.empty() ? "line " : location.file + ":",
                                   location.line, message));
}

}  // namespace

std::vector<std::string> find_lone_variables(const Sources& sources, const Block& program) {
  // The clauses of a rule with several heads, and of a component with several instances, share one body.
  std::map<Position, Uses> uses_by_body;
  for (const Clause& clause : program.clauses) {
    Uses uses;
    note_uses(clause.body, uses);
    if (uses.empty()) continue;
    Uses& all = uses_by_body.try_emplace(*uses.begin()->second.begin(), uses).first->second;
    note_uses(clause.head, all);
    if (clause.dominating) note_uses(*clause.dominating, all);
  }
  std::vector<std::string> warnings;
  for (const auto& entry : uses_by_body) {
    for (const auto& [name, places] : entry.second) {
      if (places.size() > 1 || name.starts_with('_') || name.starts_with("?_")) continue;
      add_warning(
          warnings, sources.locate({places.begin()->first, places.begin()->second}),
          fmt::format("the variable {} occurs only once; if any value will do, write `_`", in_quotes(name)));
    }
  }
  return warnings;
}

std::vector<std::string> find_empty_relations(const Core& core) {
  std::vector<bool> is_settled(core.relations.size(), true);
  for (RelationId id = 0; id < core.declarations.size(); ++id)
    is_settled[id] = core.facts[id].count > 0 || core.relations[id].intake != id;
  for (const Directive& directive : core.directives) {
    if (directive.action == Directive::Action::Input)
      is_settled[core.find_relation(directive.relation)] = true;
  }
  for (const Stratum& stratum : core.strata) {
    for (const Rule& rule : stratum.rules) is_settled[rule.head.relation] = true;
  }
  std::vector<std::string> warnings;
  for (const Stratum& stratum : core.strata) {
    for (const Rule& rule : stratum.rules) {
      for_each_atom(rule, [&](const Atom& atom, bool) {
        if (is_settled[atom.relation]) return;
        is_settled[atom.relation] = true;
        add_warning(warnings, core.clauses[rule.clause],
                    fmt::format("{} is empty, since it has no facts, rules or `.input`",
                                in_quotes(core.relations[atom.relation].name)));
      });
    }
  }
  return warnings;
}

}  // namespace lockstep::datalog
