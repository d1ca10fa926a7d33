#include "library/datalog/engine/totals.h"

namespace lockstep::datalog {

Totals::Totals(Kernels& kernels, const Aggregate& aggregate, Relation& groups)
    : kernels_(kernels),
      takes_maximum_(aggregate.function == Function::Min || aggregate.function == Function::Max),
      sums_floats_(!takes_maximum_ && aggregate.kind == Kind::Float),
      first_new_group_(groups.totals.size()),
      addends_(kernels, 2) {
  groups.totals.room(groups.size() - first_new_group_);
  groups.totals.grow(groups.size() - first_new_group_);
  totals_ = groups.totals.rows(0, groups.size());
}

void Totals::add(const AnyBuffer& pairs, u64 count) {
  if (sums_floats_) return addends_.append(pairs, count);
  kernels_.record(kernels_.get("columns.lk", "fold"),
                  {{"frames", pairs}, {"takes_maximum", takes_maximum_}, {"totals", totals_}});
  kernels_.submit();
}

void Totals::finish() {
  if (addends_.size() == 0) return;
  const AnyBuffer fresh = totals_.slice(2 * first_new_group_, totals_.size() - 2 * first_new_group_);
  const AnyBuffer sums =
      allocate(kernels_, kernels_.word_type() == Type::U64 ? Type::F64 : Type::F32, fresh.size() / 2);
  const Kernel& store = kernels_.get("columns.lk", "store_sums");
  kernels_.record(kernels_.get("columns.lk", "sum_floats"), {{"frames", addends_.rows(0, addends_.size())},
                                                             {"first_group", first_new_group_},
                                                             {"totals", fresh},
                                                             {"sums", sums}});
  kernels_.record(store, {{"sums", sums}, {"totals", fresh}});
  kernels_.submit();
}

}  // namespace lockstep::datalog
