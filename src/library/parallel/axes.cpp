// Records the launches of axes.lk.
#include <algorithm>

#include "library/parallel/codes.h"
#include "library/parallel/engine.h"

namespace lockstep::parallel {
namespace {

/// In a shorter block, the lanes of a subgroup would have too little to do.
constexpr u64 shortest_shared_block = 256;

struct Blocks {
  u32 length;
  u32 inner;
  u32 span;
  u32 pieces;
  u32 count;
  LOCKSTEP_FIELDS(length, inner, span, pieces, count)

  bool are_short() const { return u64{length} * inner < shortest_shared_block; }
};

/// `results` has one element for each index before and behind the axis.
Blocks blocks_of(const AnyBuffer& values, Axis axis, const AnyBuffer& results) {
  const u64 inner = std::max(axis.inner, 1U);
  if (values.size() != results.size() * axis.length || results.size() % inner != 0 ||
      (axis.inner == 0 && !results.empty())) {
    throw Error(codes::bad_axis,
                std::to_string(values.size()) + " values and " + std::to_string(results.size()) +
                    " results do not fit an axis of " + std::to_string(axis.length) + " with " +
                    std::to_string(axis.inner) + " elements behind each index",
                "give the result one element for each combination of the other indices.");
  }
  const u32 side_by_side = std::max<u32>(subgroup_size / inner, 1);
  return {axis.length, static_cast<u32>(inner), static_cast<u32>(side_by_side * inner),
          tiles_for(axis.length, u64{side_by_side} * axis_run), static_cast<u32>(results.size() / inner)};
}

/// Without `factors` the terms are the values themselves.
void record_reduction(Engine& engine, CommandList& list, Reduction reduction, const AnyBuffer& values,
                      const AnyBuffer* factors, const Blocks& blocks, const AnyBuffer& results) {
  constexpr std::array ops = {Op::Add, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor};
  const Type type = results.type();
  const bool is_sum = reduction == Reduction::Sum;
  const u64 identity = is_sum && blocks.length == 0 ? 0 : identity_of(ops[static_cast<u8>(reduction)], type);
  list.fill(results, Scalar{type, identity});
  const auto launch = [&](std::string_view name) {
    Launch(engine.kernels.get("axes.lk", name,
                              {values.type(), type, reduction, factors != nullptr, blocks.are_short()}),
           {{"values", values},
            {"factors", factors != nullptr ? *factors : values},
            {"blocks", blocks},
            {"results", results}})
        .record(list);
  };
  const bool runs_are_lines = blocks.are_short() || (blocks.span == blocks.inner && blocks.pieces == 1);
  if (runs_are_lines) launch("reduce_lines");
  if (!runs_are_lines || (is_sum && is_float(type))) launch("reduce_runs");
}

void find_extremes(Engine& engine, CommandList& list, Reduction reduction, const AnyBuffer& values, Axis axis,
                   const Buffer<u32>& positions) {
  require_numbers({"the input", values});
  const Blocks blocks = blocks_of(values, axis, positions);
  engine.check_buffers(list, {{"the input", values}}, {{"the result", positions}});
  const AnyBuffer extremes = engine.scratch.take(Scratch::Column, values.type(), positions.size());
  record_reduction(engine, list, reduction, values, nullptr, blocks, extremes);
  list.fill(positions, no_index);
  Launch(engine.kernels.get("axes.lk", "find_on_axis",
                            {values.type(), unsigned_type(values.type()), blocks.are_short()}),
         {{"values", as_bits(values)},
          {"wanted", as_bits(extremes)},
          {"blocks", blocks},
          {"positions", positions}})
      .record(list);
}

}  // namespace

void Algorithms::reduce(CommandList& list, Reduction reduction, const AnyBuffer& values, Axis axis,
                        const AnyBuffer& results) {
  require_reducible(reduction, {"the input", values});
  require_shape({"the result", results}, result_type(reduction, values.type(), results.type()),
                results.size());
  const Blocks blocks = blocks_of(values, axis, results);
  engine_->check_buffers(list, {{"the input", values}}, {{"the result", results}});
  record_reduction(*engine_, list, reduction, values, nullptr, blocks, results);
}

void Algorithms::argmin(CommandList& list, const AnyBuffer& values, Axis axis, const Buffer<u32>& positions) {
  find_extremes(*engine_, list, Reduction::Min, values, axis, positions);
}

void Algorithms::argmax(CommandList& list, const AnyBuffer& values, Axis axis, const Buffer<u32>& positions) {
  find_extremes(*engine_, list, Reduction::Max, values, axis, positions);
}

void Algorithms::dot(CommandList& list, const AnyBuffer& a, const AnyBuffer& b, const AnyBuffer& result) {
  require_length({"the result", result}, 1);
  dot(list, a, b, {static_cast<u32>(a.size())}, result);
}

void Algorithms::dot(CommandList& list, const AnyBuffer& a, const AnyBuffer& b, Axis axis,
                     const AnyBuffer& results) {
  require_numbers({"the first input", a});
  require_shape({"the second input", b}, a.type(), a.size());
  require_shape({"the result", results}, result_type(Reduction::Sum, a.type(), results.type()),
                results.size());
  const Blocks blocks = blocks_of(a, axis, results);
  engine_->check_buffers(list, {{"the first input", a}, {"the second input", b}}, {{"the result", results}});
  record_reduction(*engine_, list, Reduction::Sum, a, &b, blocks, results);
}

}  // namespace lockstep::parallel
