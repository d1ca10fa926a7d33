// The building blocks. Python lets one thread at a time use each of these objects.
#include <lockstep/parallel.h>
#include <nanobind/stl/vector.h>

#include "binding.h"
#include "graphs.h"
#include "runtime/state.h"

namespace lockstep::python {
namespace {

using Words = Buffer<u32>;
using Memory = const AnyBuffer&;
using parallel::Algorithms;

/// Binds `record(algorithms, list, ...)` as a method that also submits the list.
template <class... Types>
void def_block(nb::class_<Algorithms>& blocks, const char* name,
               void (*record)(Algorithms&, CommandList&, Types...)) {
  blocks.def(
      name,
      [record](Algorithms& self, Types... arguments) {
        CommandList list(self.device());
        record(self, list, arguments...);
        list.submit();
      },
      nb::call_guard<Interruptible>());
}

void sort_keys(Algorithms& algorithms, Memory keys, Memory sorted) {
  const backend::Range from = runtime::Access::range(keys);
  const backend::Range to = runtime::Access::range(sorted);
  // Half a sort in place would leave the caller without some of the keys.
  std::optional<runtime::Interruption::Shield> runs_to_its_end;
  if (from.memory == to.memory && from.offset == to.offset) runs_to_its_end.emplace();
  CommandList list(algorithms.device());
  algorithms.sort(list, keys, sorted);
  list.submit();
}

void bind_blocks(nb::module_& module) {
  using parallel::Axis;
  using parallel::Layout;
  using parallel::Prefix;
  using parallel::Reduction;
  module.attr("exact_total_words") = parallel::exact_total_words;
  nb::class_<Layout>(module, "Layout").def(nb::init<std::vector<u32>, std::vector<u32>>());
  module.def("product_shape", &parallel::product_shape);
  nb::class_<Algorithms> blocks(module, "Algorithms");
  blocks.def(nb::init<const Device&>());
  blocks.def("release_scratch", &Algorithms::release_scratch, nb::call_guard<WithoutGil>());
  blocks.def("sort", &sort_keys, nb::call_guard<Interruptible>());
  // clang-format off
#define LOCKSTEP_BLOCK(name, call, ...) \
  def_block(blocks, name, +[](Algorithms& self, CommandList& list, __VA_ARGS__) { self.call; })
  LOCKSTEP_BLOCK("reduce", reduce(list, Reduction{op}, values, result), u8 op, Memory values, Memory result);
  LOCKSTEP_BLOCK("argmin", argmin(list, values, Words(result)), Memory values, Memory result);
  LOCKSTEP_BLOCK("argmax", argmax(list, values, Words(result)), Memory values, Memory result);
  LOCKSTEP_BLOCK("reduce_axis", reduce(list, Reduction{op}, values, Axis{length, inner}, results),
                 u8 op, Memory values, u32 length, u32 inner, Memory results);
  LOCKSTEP_BLOCK("argmin_axis", argmin(list, values, Axis{length, inner}, Words(results)),
                 Memory values, u32 length, u32 inner, Memory results);
  LOCKSTEP_BLOCK("argmax_axis", argmax(list, values, Axis{length, inner}, Words(results)),
                 Memory values, u32 length, u32 inner, Memory results);
  LOCKSTEP_BLOCK("dot", dot(list, a, b, Axis{length, inner}, results), Memory a, Memory b, u32 length, u32 inner, Memory results);
  LOCKSTEP_BLOCK("matmul", matmul(list, a, a_layout, b, b_layout, product),
                 Memory a, const Layout& a_layout, Memory b, const Layout& b_layout, Memory product);
  LOCKSTEP_BLOCK("add_exactly", add_exactly(list, values, Buffer<i64>(total)), Memory values, Memory total);
  LOCKSTEP_BLOCK("round_total", round_total(list, Buffer<i64>(total), result), Memory total, Memory result);
  LOCKSTEP_BLOCK("prefix_sum", prefix_sum(list, values, sums, is_exclusive ? Prefix::Exclusive : Prefix::Inclusive),
                 Memory values, Memory sums, bool is_exclusive);
  LOCKSTEP_BLOCK("reduce_segments", reduce_segments(list, Reduction{op}, values, Words(offsets), results),
                 u8 op, Memory values, Memory offsets, Memory results);
  LOCKSTEP_BLOCK("compact", compact(list, values, flags, kept, Words(count)),
                 Memory values, Memory flags, Memory kept, Memory count);
  LOCKSTEP_BLOCK("unique", unique(list, values, kept, Words(count)), Memory values, Memory kept, Memory count);
  LOCKSTEP_BLOCK("histogram", histogram(list, values, Words(counts), Scalar{values.type(), low}, Scalar{values.type(), width}),
                 Memory values, Memory counts, u64 low, u64 width);
  LOCKSTEP_BLOCK("weighted_histogram", weighted_histogram(list, values, weights, sums, Scalar{values.type(), low}, Scalar{values.type(), width}),
                 Memory values, Memory weights, Memory sums, u64 low, u64 width);
  LOCKSTEP_BLOCK("scatter_add", scatter_add(list, values, indices, target, row_length),
                 Memory values, Memory indices, Memory target, u32 row_length);
  LOCKSTEP_BLOCK("gather", gather(list, values, indices, results), Memory values, Memory indices, Memory results);
  LOCKSTEP_BLOCK("scatter", scatter(list, values, indices, target), Memory values, Memory indices, Memory target);
  LOCKSTEP_BLOCK("sort_by_key", sort(list, keys, values, sorted_keys, sorted_values),
                 Memory keys, Memory values, Memory sorted_keys, Memory sorted_values);
  LOCKSTEP_BLOCK("combine_sets", combine_sets(list, parallel::SetOperation{op}, Words(a), Words(b), Words(result)),
                 u8 op, Memory a, Memory b, Memory result);
  LOCKSTEP_BLOCK("count_members", count_members(list, Words(set), Words(count)), Memory set, Memory count);
  LOCKSTEP_BLOCK("is_subset", is_subset(list, Words(part), Words(whole), Words(answer)),
                 Memory part, Memory whole, Memory answer);
  LOCKSTEP_BLOCK("to_indices", to_indices(list, Words(set), Words(indices), Words(count)),
                 Memory set, Memory indices, Memory count);
  LOCKSTEP_BLOCK("from_indices", from_indices(list, indices, Words(set)), Memory indices, Memory set);
#undef LOCKSTEP_BLOCK
  // clang-format on
}

}  // namespace

void bind_library(nb::module_& module) {
  bind_blocks(module);
  bind_graphs(module);
}

}  // namespace lockstep::python
