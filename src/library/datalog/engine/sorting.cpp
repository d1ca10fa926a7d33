#include "library/datalog/engine/sorting.h"

#include <lockstep/parallel.h>

namespace lockstep::datalog {

AnyBuffer sorted_rows(Kernels& kernels, Relation& relation, const std::vector<Kind>& kinds, bool adds_ranks) {
  const u64 count = relation.size();
  const u32 arity = relation.arity();
  if (count == 0 || arity == 0) return kernels.no_words();
  const AnyBuffer rows = relation.rows(0, count);
  const Buffer<u32> order = kernels.device().allocate<u32>(count);
  {
    std::vector<u32> kind_numbers;
    kind_numbers.reserve(kinds.size());
    for (const Kind kind : kinds) kind_numbers.push_back(static_cast<u32>(kind));
    const Buffer<u32> column_kinds = kernels.device().upload(kind_numbers);
    const Buffer<u64> keys = kernels.device().allocate<u64>(count);
    const u32 columns_of_a_key = kernels.word_type() == Type::U32 ? 2 : 1;
    for (u32 end = arity; end > 0; end -= std::min(end, columns_of_a_key)) {
      kernels.record(kernels.get("columns.lk", "sort_keys"),
                     {{"rows", rows},
                      {"kinds", column_kinds},
                      {"first", end - std::min(end, columns_of_a_key)},
                      {"end", end},
                      {"order", order},
                      {"keys", keys}});
      kernels.submit();
      CommandList list(kernels.device());
      kernels.algorithms().sort(list, keys, order, keys, order);
      list.submit();
    }
    if (count > kernels.tuning().batch) kernels.algorithms().release_scratch();
  }
  const u32 width = arity + (adds_ranks ? 1 : 0);
  AnyBuffer sorted = allocate(kernels, kernels.word_type(), count * width);
  kernels.record(kernels.get("columns.lk", "permute"),
                 {{"rows", rows}, {"arity", arity}, {"order", order}, {"width", width}, {"sorted", sorted}});
  kernels.submit();
  return sorted;
}

}  // namespace lockstep::datalog
