#include "library/datalog/front/strata.h"

#include <fmt/core.h>

#include <algorithm>

#include "library/datalog/codes.h"
#include "library/datalog/front/special_relations.h"
#include "support/text.h"

namespace lockstep::datalog {
namespace {

/// For each relation, those that it reads.
using Dependencies = std::vector<std::vector<RelationId>>;

Dependencies dependencies_of(const Core& core, const std::vector<Rule>& rules) {
  Dependencies reads(core.relations.size());
  const auto add_rule = [&](const Rule& rule) {
    for_each_atom(rule, [&](const Atom& atom, bool) { reads[rule.head.relation].push_back(atom.relation); });
  };
  std::ranges::for_each(rules, add_rule);
  for (RelationId id = 0; id < core.relations.size(); ++id) {
    const RelationInfo& relation = core.relations[id];
    const auto tie_to = [&](RelationId helper) {
      reads[id].push_back(helper);
      reads[helper].push_back(id);
    };
    if (relation.intake != id) tie_to(relation.intake);
    if (!relation.subsumption) continue;
    tie_to(relation.subsumption->dominated);
    std::ranges::for_each(relation.subsumption->rules, add_rule);
  }
  return reads;
}

/// Tarjan's algorithm, with a stack of its own. It finishes a component after all that the component reads.
void find_components(Core& core, const Dependencies& reads) {
  std::vector<u32> order(reads.size(), none);
  std::vector<u32> lowest(reads.size());
  std::vector<RelationId> unfinished;
  std::vector<std::pair<RelationId, std::size_t>> path;
  u32 visited = 0;
  const auto enter = [&](RelationId id) {
    order[id] = lowest[id] = visited++;
    unfinished.push_back(id);
    path.emplace_back(id, 0);
  };
  for (RelationId root = 0; root < core.declarations.size(); ++root) {
    if (order[root] == none) enter(root);
    while (!path.empty()) {
      const RelationId id = path.back().first;
      if (path.back().second < reads[id].size()) {
        const RelationId next = reads[id][path.back().second++];
        if (order[next] == none) enter(next);
        if (core.relations[next].stratum == none) lowest[id] = std::min(lowest[id], order[next]);
        continue;
      }
      path.pop_back();
      if (!path.empty()) lowest[path.back().first] = std::min(lowest[path.back().first], lowest[id]);
      if (lowest[id] != order[id]) continue;
      Stratum& stratum = core.strata.emplace_back();
      while (core.relations[id].stratum == none) {
        core.relations[unfinished.back()].stratum = static_cast<u32>(core.strata.size() - 1);
        stratum.relations.push_back(unfinished.back());
        unfinished.pop_back();
      }
      std::ranges::sort(stratum.relations);
    }
  }
}

/// The names on a shortest chain of dependencies, such as "`a`, which needs `b`".
std::string describe_chain(const Core& core, const Dependencies& reads, RelationId from, RelationId to) {
  std::vector<RelationId> reader(reads.size(), none);
  std::vector<RelationId> queue = {reader[from] = from};
  for (std::size_t i = 0; reader[to] == none; ++i) {
    for (const RelationId next : reads[queue[i]]) {
      if (reader[next] == none) queue.push_back(next);
      if (reader[next] == none) reader[next] = queue[i];
    }
  }
  std::vector<std::string> names;
  for (RelationId id = to;; id = reader[id]) {
    if (names.empty() || names.back() != core.relations[id].name) names.push_back(core.relations[id].name);
    if (id == from) break;
  }
  std::string chain = in_quotes(names.back());
  for (names.pop_back(); !names.empty(); names.pop_back())
    chain += ", which needs " + in_quotes(names.back());
  return chain;
}

void check_and_link(Core& core, const Dependencies& reads, Rule& rule) {
  const RelationInfo& head = core.relations[rule.head.relation];
  Stratum& stratum = core.strata[head.stratum];
  for_each_atom(rule, [&](const Atom& atom, bool is_aggregated) {
    const u32 other = core.relations[atom.relation].stratum;
    if (other != head.stratum) return stratum.needs.push_back(other);
    if (atom.is_shortcut || (!atom.is_negated && !is_aggregated)) return;
    throw Error(codes::datalog_unstratified,
                fmt::format("{} depends on itself through {} {}", in_quotes(head.name),
                            is_aggregated ? "an aggregate over" : "the negation of",
                            describe_chain(core, reads, atom.relation, rule.head.relation)),
                is_aggregated
                    ? "aggregate over a relation outside the cycle, or keep the best tuples by subsumption."
                    : "negate a relation that does not depend on this rule's head.",
                core.clauses[rule.clause]);
  });
  stratum.ignores_rounds &= !makes_values(rule);
  skip_dominated_tuples(core, head.stratum, rule);
}

}  // namespace

void stratify(Core& core, std::vector<Rule> rules) {
  const Dependencies reads = dependencies_of(core, rules);
  find_components(core, reads);
  for (Rule& rule : rules) {
    check_and_link(core, reads, rule);
    core.strata[core.relations[rule.head.relation].stratum].rules.push_back(std::move(rule));
  }
  for (RelationInfo& relation : core.relations) {
    if (relation.choice || relation.subsumption || relation.size_limit != ~u64{0})
      core.strata[relation.stratum].ignores_rounds = false;
    if (!relation.subsumption) continue;
    for (Rule& rule : relation.subsumption->rules) check_and_link(core, reads, rule);
  }
}

}  // namespace lockstep::datalog
