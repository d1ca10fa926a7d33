// What the owner of a pipeline knows, and may do between its launches.
#pragma once

#include "library/datalog/engine/statistics.h"

namespace lockstep::datalog {

class Supervisor {
 public:
  virtual ~Supervisor() = default;
  /// Bounds on all values that these terms of the rule can get. Empty if it knows none.
  virtual Box box_of(const Rule& /*rule*/, const std::vector<Term>& /*terms*/) { return {}; }
  /// The same for a relation that is still growing.
  virtual Box box_of(RelationId /*relation*/) { return {}; }
  virtual void review(RelationId /*relation*/) {}
  virtual void after_launch(u64 /*items*/) {}
};

}  // namespace lockstep::datalog
