#include "library/datalog/engine/database.h"

namespace lockstep::datalog {

Database::Database(Kernels& kernels_of_width, Facts::State& given)
    : kernels(kernels_of_width),
      core(given.core),
      facts(given),
      host(given.values),
      ranks(kernels, given),
      records_(kernels, 1) {
  for (const RelationInfo& relation : core.relations) add_relation(relation.arity);
}

RelationId Database::add_relation(u32 arity) {
  relations.emplace_back(kernels, arity);
  return static_cast<RelationId>(relations.size() - 1);
}

void Database::load_facts(RelationId declared, Relation& into) {
  const Tuples& tuples = facts.tuples[declared];
  if (ranks.has_any(declared)) {
    const auto insert = [&](const Words& given) {
      const Words encoded = ranks.encode(declared, given);
      if (given.size() > 0)
        into.insert(kit::share(kernels.device(), encoded.span()), given.size() / into.arity());
    };
    insert(tuples.words);
    for (const AnyBuffer& rows : facts.buffers[declared]) insert(Words(rows));
    return;
  }
  if (tuples.count > 0)
    into.insert(into.arity() == 0 ? kernels.no_words() : kit::share(kernels.device(), tuples.words.span()),
                tuples.count);
  for (const AnyBuffer& rows : facts.buffers[declared]) into.insert(rows, rows.size() / into.arity());
}

AnyBuffer Database::record_words() {
  const u32 word_bytes = size_of(kernels.word_type());
  const std::string_view added = facts.values.record_words().substr(records_.size() * word_bytes);
  if (!added.empty()) {
    records_.room(added.size() / word_bytes).write({kernels.word_type(), std::as_bytes(std::span(added))});
    records_.grow(added.size() / word_bytes);
  }
  return records_.rows(0, records_.size());
}

void Database::forget_groups(const Rule& rule) {
  for (const Aggregate& aggregate : rule.aggregates) {
    relations[aggregate.groups].clear();
    if (aggregate.rules.size() > 1) relations[aggregate.rules[0].head.relation].clear();
    for (const Rule& inner : aggregate.rules) forget_groups(inner);
  }
}

}  // namespace lockstep::datalog
