#include "library/datalog/engine/planning.h"

#include <algorithm>

namespace lockstep::datalog {
namespace {

/// The order of a rule's steps decides how its new symbols and records are numbered. So a rule that makes any
/// is ordered only by what is the same on every device.
class CurrentState final : public Statistics, public Forms {
 public:
  CurrentState(Database& database, Supervisor& supervisor, const Rule& rule, bool has_choices)
      : relations_(database.relations),
        tuning_(database.kernels.tuning()),
        supervisor_(supervisor),
        rule_(rule),
        is_portable_(makes_values(rule)),
        has_choices_(has_choices) {}

  double rows(RelationId id) override { return static_cast<double>(relations_[id].published()); }
  double distinct_values(RelationId id, u32 column) override {
    return has_choices_ ? relations_[id].distinct_values(column, is_portable_) : rows(id) / 2;
  }
  double unprepared_rows(RelationId id, const std::vector<u32>& key) override {
    if (is_portable_) return key.empty() ? 0 : rows(id);
    return static_cast<double>(relations_[id].unprepared_rows(key));
  }
  bool is_complete(RelationId id) override { return relations_[id].is_complete(); }

  u32 packed_column(RelationId id) override { return relations_[id].packed_column(); }

  u32 column_for_tests(RelationId id) override {
    Relation& relation = relations_[id];
    const u32 last = relation.arity() - 1;
    if (relation.matrix() != nullptr || !relation.is_complete() || relation.size() < tuning_.matrix_rows ||
        relation.arity() > 2)
      return relation.packed_column();
    const Box box = box_of(id);
    return relation.set_box(box) && Matrix::dense_bytes(box, last) <= 8 * rows(id) ? last : none;
  }

  bool is_worth_packing(RelationId id, double uses) override {
    return 2 * uses >= rows(id) && uses >= static_cast<double>(tuning_.matrix_rows) &&
           relations_[id].set_box(box_of(id));
  }
  double density(RelationId id, u32 column) override { return relations_[id].density(column); }
  bool can_pack(const std::vector<Term>& terms) override {
    return Matrix::fits(supervisor_.box_of(rule_, terms));
  }

 private:
  Box box_of(RelationId id) {
    Relation& relation = relations_[id];
    if (!relation.is_complete()) return supervisor_.box_of(id);
    Box box;
    for (u32 column = 0; column < relation.arity() && relation.arity() <= most_matrix_columns; ++column)
      box.push_back(relation.range_of(column));
    return box;
  }

  std::deque<Relation>& relations_;
  const Tuning& tuning_;
  Supervisor& supervisor_;
  const Rule& rule_;
  bool is_portable_;
  bool has_choices_;
};

}  // namespace

std::vector<Stage> plan_rule(Database& database, Supervisor& supervisor, const Rule& rule, u32 delta_atom) {
  // With one atom to join, estimates can only tell whether its matches are worth packing or sorting.
  const auto positive = std::ranges::count(rule.atoms, false, &Atom::is_negated);
  const auto is_large = [&](const Atom& atom) {
    return database.relations[atom.relation].published() >= 1024;
  };
  const bool has_choices =
      positive > (delta_atom == none ? 1 : 2) || (positive > 1 && std::ranges::any_of(rule.atoms, is_large));
  CurrentState state(database, supervisor, rule, has_choices);
  return plan_stages(rule, order_body(rule, delta_atom, state), state,
                     database.kernels.tuning().distinct_fan_out, database.core.clauses[rule.clause]);
}

}  // namespace lockstep::datalog
