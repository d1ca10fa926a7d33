// Bounds on the values that a stratum's relations can ever get, which a bit matrix needs in advance.
#pragma once

#include "library/datalog/engine/database.h"

namespace lockstep::datalog {

/// A rule mostly copies values from its body to its head, so the ranges of the tuples that exist carry over.
/// A column that gets a computed value may hold any word.
class Bounds {
 public:
  /// The rules are those that may still run.
  Bounds(Database& database, const std::vector<const Rule*>& rules);

  Box of_relation(RelationId relation);
  /// The terms are those of one of the stratum's rules.
  Box of_terms(const Rule& rule, const std::vector<Term>& terms);

 private:
  Interval& of_column(RelationId relation, u32 column);
  Interval of_term(const Rule& rule, const Term& term);
  /// Gives whether the head's bounds have grown.
  bool widen_head(const Rule& rule);

  Database& database_;
  std::map<std::pair<RelationId, u32>, Interval> columns_;
};

}  // namespace lockstep::datalog
