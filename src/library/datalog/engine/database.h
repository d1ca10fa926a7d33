// The state of one run: its relations, symbols and records.
#pragma once

#include <deque>

#include "library/datalog/access.h"
#include "library/datalog/engine/host_functions.h"
#include "library/datalog/engine/ranks.h"
#include "library/datalog/engine/relation.h"

namespace lockstep::datalog {

class Database {
 public:
  Database(Kernels& kernels_of_width, Facts::State& given);

  /// The relations behind the program's are for whoever adds them.
  RelationId add_relation(u32 arity);
  /// Inserts the facts of a declared relation.
  void load_facts(RelationId declared, Relation& into);
  /// The fields of all records, on the device.
  AnyBuffer record_words();
  /// Frees the groups of a rule's aggregates, which must be computed again if what they read has changed.
  void forget_groups(const Rule& rule);

  Kernels& kernels;
  const Core& core;
  Facts::State& facts;
  HostFunctions host;
  Ranks ranks;
  std::deque<Relation> relations;

 private:
  RowStore records_;
};

}  // namespace lockstep::datalog
