#include "library/datalog/engine/boxes.h"

#include <algorithm>

namespace lockstep::datalog {
namespace {

constexpr Interval unbounded{std::numeric_limits<i64>::min(), std::numeric_limits<i64>::max()};

class Bounds {
 public:
  explicit Bounds(Database& database) : database_(database) {}

  Interval& of_column(RelationId relation, u32 column) {
    const auto [entry, is_new] = columns_.try_emplace({relation, column});
    if (is_new) entry->second = database_.relations[relation].range_of(column);
    return entry->second;
  }

  Interval of_term(const Rule& rule, const Term& term) {
    if (!term.is_variable()) return {database_.facts.values.as_number(term.value), database_.facts.values.as_number(term.value)};
    Interval common = unbounded;
    for (const Atom& atom : rule.atoms) {
      for (u32 column = 0; column < atom.terms.size() && !atom.is_negated; ++column) {
        if (!atom.terms[column].is_variable() || atom.terms[column].value != term.value) continue;
        const Interval here = of_column(atom.relation, column);
        common = {std::max(common.lowest, here.lowest), std::min(common.highest, here.highest)};
      }
    }
    return common;
  }

  /// Gives whether the head's bounds have grown.
  bool widen_head(const Rule& rule) {
    bool has_grown = false;
    for (u32 column = 0; column < rule.head.terms.size(); ++column) {
      const Interval added = of_term(rule, rule.head.terms[column]);
      if (added.is_empty()) continue;
      Interval& known = of_column(rule.head.relation, column);
      const Interval wider{std::min(known.lowest, added.lowest), std::max(known.highest, added.highest)};
      has_grown |= std::exchange(known, wider) != wider;
    }
    return has_grown;
  }

 private:
  Database& database_;
  std::map<std::pair<RelationId, u32>, Interval> columns_;
};

}  // namespace

std::map<RelationId, Box> boxes_of(Database& database, const Stratum& stratum) {
  Bounds bounds(database);
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const Rule& rule : stratum.rules) has_grown |= bounds.widen_head(rule);
  }
  std::map<RelationId, Box> boxes;
  for (const RelationId relation : stratum.relations) {
    Box& box = boxes[relation];
    for (u32 column = 0; column < database.relations[relation].arity(); ++column) box.push_back(bounds.of_column(relation, column));
  }
  return boxes;
}

}  // namespace lockstep::datalog
