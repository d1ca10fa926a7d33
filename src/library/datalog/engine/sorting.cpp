#include "library/datalog/engine/sorting.h"

#include <lockstep/parallel.h>

#include "library/datalog/engine/row_store.h"

namespace lockstep::datalog {

Order order_of(const std::vector<Kind>& kinds) {
  Order order;
  for (const Kind kind : kinds) order.emplace_back(order.size(), kind);
  return order;
}

Buffer<u32> upload_order(Kernels& kernels, u32 arity, const Order& order) {
  std::vector<u32> words = {arity};
  for (const auto& [column, kind] : order) words.insert(words.end(), {column, static_cast<u32>(kind)});
  return kernels.device().upload(words);
}

AnyBuffer sorted_rows(Kernels& kernels, const AnyBuffer& rows, u32 arity, const Order& by, bool adds_ranks) {
  if (rows.empty()) return kernels.no_words();
  const u64 count = rows.size() / arity;
  const Buffer<u32> order = kernels.device().allocate<u32>(count);
  {
    const Buffer<u32> columns = upload_order(kernels, arity, by);
    const Buffer<u64> keys = kernels.device().allocate<u64>(count);
    const u32 columns_of_a_key = kernels.word_type() == Type::U32 ? 2 : 1;
    for (auto end = static_cast<u32>(by.size()); end > 0; end -= std::min(end, columns_of_a_key)) {
      kernels.record(kernels.get("columns.lk", "sort_keys"),
                     {{"rows", rows},
                      {"columns", columns},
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
