// Records the launches of reduce.lk, exact_sum.lk and segments.lk.
#include <algorithm>

#include "library/parallel/engine.h"

namespace lockstep::parallel {
namespace {

// The bins of eight subgroups would fill the shared memory, and some devices need a part of it for subgroup
// ops.
constexpr u32 most_subgroups_with_bins = 4;

/// The sign matters only to `Min` and `Max`.
Type working_type(Reduction reduction, Type type) {
  return is_float(type) || reduction == Reduction::Min || reduction == Reduction::Max ? type
                                                                                      : unsigned_type(type);
}

TileShape shape_of_exact_sum(const Tuning& tuning, Type type) {
  TileShape shape = tuning.is_for_gpu ? tuning.streaming.holding(type) : TileShape{1, 1};
  if (type == Type::F32) shape.subgroups = std::min(shape.subgroups, most_subgroups_with_bins);
  return shape;
}

void record_exact_add(Engine& engine, CommandList& list, const Input& values, const AnyBuffer& total) {
  const Type type = values.elements.type();
  const u64 length = values.elements.size();
  const bool is_for_gpu = engine.tuning.is_for_gpu;
  const TileShape shape = shape_of_exact_sum(engine.tuning, type);
  const u64 longest_share = (u64{1} << exact_term_bits) * shape.subgroups * subgroup_size;
  // On a GPU a share ends with many shuffles and atomics, so fewer than usual are faster.
  const u32 shares = std::min(engine.shares(length), engine.tuning.compute_units * 8);
  const Grid grid{std::max(shares, tiles_for(length, longest_share))};
  if (type == Type::F64) {
    Launch(engine.kernels.get("exact_sum.lk", "add_in_pairs", {shape.subgroups, shape.rows}),
           {{"values", values.elements}, {"count", count_of(values)}, {"total", total}})
        .on(grid)
        .record(list);
  } else {
    Launch(is_for_gpu ? engine.kernels.get("exact_sum.lk", "add_in_bins", {shape.subgroups, shape.rows})
                      : engine.kernels.get("exact_sum.lk", "add_in_blocks"),
           {{"values", as_bits(values.elements)}, {"count", count_of(values)}, {"total", total}})
        .on(grid)
        .record(list);
  }
}

void record_rounding(Engine& engine, CommandList& list, const AnyBuffer& total, const AnyBuffer& result) {
  Launch(engine.kernels.get("exact_sum.lk", "round_total", {result.type(), unsigned_type(result.type())}),
         {{"total", total}, {"result", result}})
      .record(list);
}

void record_exact_sum(Engine& engine, CommandList& list, const Input& values, const AnyBuffer& result) {
  const Type type = result.type();
  if (engine.tuning.is_for_gpu && values.elements.size() <= 2 * u64{engine.tuning.least_share}) {
    const TileShape shape = shape_of_exact_sum(engine.tuning, type);
    const AnyBuffer terms = type == Type::F32 ? as_bits(values.elements) : values.elements;
    Launch(engine.kernels.get("exact_sum.lk", "sum_alone",
                              {type, unsigned_type(type), terms.type(), shape.subgroups, shape.rows}),
           {{"values", terms}, {"count", count_of(values)}, {"result", result}})
        .record(list);
    return;
  }
  const Buffer<i64> total(engine.scratch.take(Scratch::Small, Type::I64, exact_total_words));
  list.fill(total, 0);
  record_exact_add(engine, list, values, total);
  record_rounding(engine, list, total, result);
}

void find_extreme(Engine& engine, CommandList& list, const Input& values, const Buffer<u32>& position,
                  bool wants_largest) {
  const Buffer<u32> count = count_of(values);
  require_numbers({"the input", values.elements});
  require_length({"the result", position}, 1);
  engine.check_buffers(list, {{"the input", values.elements}, {"its count", count}},
                       {{"the result", position}});

  const AnyBuffer bits = as_bits(values.elements);
  const TileShape shape = engine.tuning.streaming.holding(bits.type());
  const Kernel& kernel = engine.kernels.get(
      "reduce.lk", "find_extreme", {values.elements.type(), bits.type(), shape.subgroups, shape.rows});
  AnyBuffer candidates = Buffer<u32>();
  if (const u32 shares = engine.shares(bits.size()); shares > 1) {
    candidates = engine.scratch.take(Scratch::Small, Type::U32, shares);
    Launch(kernel, {{"values", bits},
                    {"count", count},
                    {"wants_largest", wants_largest},
                    {"candidates", Buffer<u32>()},
                    {"results", candidates}})
        .record(list);
  }
  Launch(kernel, {{"values", bits},
                  {"count", count},
                  {"wants_largest", wants_largest},
                  {"candidates", candidates},
                  {"results", position}})
      .record(list);
}

}  // namespace

void Algorithms::reduce(CommandList& list, Reduction reduction, const Input& values,
                        const AnyBuffer& result) {
  Engine& engine = *engine_;
  const Buffer<u32> count = count_of(values);
  require_reducible(reduction, {"the input", values.elements});
  const Type given = values.elements.type();
  require_shape({"the result", result}, result_type(reduction, given, result.type()), 1);
  const bool widens = result.type() != given;
  engine.check_buffers(list, {{"the input", values.elements}, {"its count", count}},
                       {{"the result", result}});

  if (is_float(result.type()) && reduction == Reduction::Sum) {
    record_exact_sum(engine, list, values, result);
    return;
  }
  const Type type = working_type(reduction, result.type());
  const auto launch = [&](const AnyBuffer& from, const Buffer<u32>& used, const AnyBuffer& to) {
    const TileShape shape = engine.tuning.streaming.holding(from.type());
    Launch(engine.kernels.get("reduce.lk", "reduce",
                              {from.type(), type, reduction, shape.subgroups, shape.rows}),
           {{"values", from}, {"count", used}, {"results", to}})
        .record(list);
  };
  const u32 shares = engine.shares(values.elements.size());
  const AnyBuffer partials =
      shares == 1 ? result.reinterpret(type) : engine.scratch.take(Scratch::Small, type, shares);
  launch(widens ? values.elements : values.elements.reinterpret(type), count, partials);
  if (shares > 1) launch(partials, Buffer<u32>(), result.reinterpret(type));
}

void Algorithms::argmin(CommandList& list, const Input& values, const Buffer<u32>& position) {
  find_extreme(*engine_, list, values, position, false);
}

void Algorithms::argmax(CommandList& list, const Input& values, const Buffer<u32>& position) {
  find_extreme(*engine_, list, values, position, true);
}

void Algorithms::add_exactly(CommandList& list, const Input& values, const Buffer<i64>& total) {
  const Type type = values.elements.type();
  require_elements({"the input", values.elements}, is_value(type) && is_float(type), "f32 or f64");
  require_length({"the total", total}, exact_total_words);
  engine_->check_buffers(list, {{"the input", values.elements}, {"its count", count_of(values)}},
                         {{"the total", total}});
  record_exact_add(*engine_, list, values, total);
  Launch(engine_->kernels.get("exact_sum.lk", "carry"), {{"total", total}}).record(list);
}

void Algorithms::round_total(CommandList& list, const Buffer<i64>& total, const AnyBuffer& result) {
  require_elements({"the result", result}, is_value(result.type()) && is_float(result.type()), "f32 or f64");
  require_length({"the total", total}, exact_total_words);
  require_length({"the result", result}, 1);
  engine_->check_buffers(list, {{"the total", total}}, {{"the result", result}});
  record_rounding(*engine_, list, total, result);
}

void Algorithms::reduce_segments(CommandList& list, Reduction reduction, const AnyBuffer& values,
                                 const Buffer<u32>& offsets, const Input& results) {
  Engine& engine = *engine_;
  const Buffer<u32> count = count_of(results);
  const u64 segments = results.elements.size();
  require_reducible(reduction, {"the input", values});
  require_shape({"the result", results.elements}, values.type(), segments);
  require_length({"the list of offsets", offsets}, segments + 1);
  engine.check_buffers(list, {{"the input", values}, {"the list of offsets", offsets}, {"the count", count}},
                       {{"the result", results.elements}});
  if (segments == 0) return;

  const Type type = working_type(reduction, values.type());
  const u32 width = engine.tuning.is_for_gpu ? subgroup_size : 1;
  const u32 teams = engine.tuning.streaming.subgroups;
  const AnyBuffer pieces = engine.scratch.take(Scratch::Small, type, values.size() / segment_piece);
  if (!pieces.empty()) {
    Launch(engine.kernels.get("segments.lk", "reduce_pieces", {type, reduction, width, teams}),
           {{"values", values.reinterpret(type)}, {"offsets", offsets}, {"count", count}, {"pieces", pieces}})
        .record(list);
  }
  // Few segments are spread over many teams, as they may be long.
  const u32 each = std::min(tiles_for(segments, u64{engine.shares(values.size() + segments)} * teams),
                            engine.tuning.is_for_gpu ? subgroup_size : engine.tuning.least_share);
  Launch(engine.kernels.get("segments.lk", "reduce_segments", {type, reduction, width, teams}),
         {{"values", values.reinterpret(type)},
          {"offsets", offsets},
          {"count", count},
          {"pieces", pieces},
          {"each", each},
          {"results", results.elements.reinterpret(type)}})
      .record(list);
  // This goes last, since a GPU's host waits for a launch that may trap before it queues another.
  Launch(engine.kernels.get("segments.lk", "check_offsets"),
         {{"offsets", offsets}, {"count", count}, {"length", values.size()}})
      .record(list);
}

}  // namespace lockstep::parallel
