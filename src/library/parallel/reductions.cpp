// Records reduce.lk, exact_sum.lk and segments.lk.
#include <algorithm>

#include "library/parallel/engine.h"

namespace lockstep::parallel {
namespace {

// These two are fixed by the kernels.
constexpr u32 most_exact_terms = 1 << 14;  // For one invocation.
constexpr u32 segment_piece = 1024;

// The bins of eight would leave no shared memory to a device whose subgroup ops need some.
constexpr u32 most_subgroups_with_bins = 4;

bool is_bitwise(Reduction reduction) { return reduction >= Reduction::And; }

void require_reducible(Reduction reduction, Role values) {
  require_numbers(values);
  require_elements(values, !is_bitwise(reduction) || is_integer(values.buffer.type()),
                   "integers, for a bitwise reduction");
}

/// The type that holds any sum of 32-bit integers. Other types stay.
Type widened(Type type) { return type == Type::U32 ? Type::U64 : (type == Type::I32 ? Type::I64 : type); }

/// The sign matters only to `Min` and `Max`.
Type working_type(Reduction reduction, Type type) {
  return is_float(type) || reduction == Reduction::Min || reduction == Reduction::Max ? type
                                                                                      : unsigned_type(type);
}

void record_exact_add(Engine& engine, CommandList& list, const Input& values, const AnyBuffer& total) {
  const Type type = values.elements.type();
  const u64 length = values.elements.size();
  const bool is_for_gpu = engine.tuning.is_for_gpu;
  TileShape shape = is_for_gpu ? engine.tuning.streaming.holding(type) : TileShape{1, 1};
  if (type == Type::F32) shape.subgroups = std::min(shape.subgroups, most_subgroups_with_bins);
  const u64 longest_share = u64{most_exact_terms} * shape.subgroups * subgroup_size;
  const Grid grid{std::max(engine.shares(length), tiles_for(length, longest_share))};
  if (type == Type::F64) {
    list.launch(engine.kernel("exact_sum.lk", "add_in_pairs", {shape.subgroups, shape.rows}), values.elements,
                count_of(values), total, grid);
  } else {
    list.launch(is_for_gpu ? engine.kernel("exact_sum.lk", "add_in_bins", {shape.subgroups, shape.rows})
                           : engine.kernel("exact_sum.lk", "add_in_blocks"),
                as_bits(values.elements), count_of(values), total, grid);
  }
}

void record_rounding(Engine& engine, CommandList& list, const AnyBuffer& total, const AnyBuffer& result) {
  list.launch(engine.kernel("exact_sum.lk", "round_total", {result.type(), unsigned_type(result.type())}),
              total, result);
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
  const Kernel& kernel = engine.kernel("reduce.lk", "find_extreme",
                                       {values.elements.type(), bits.type(), shape.subgroups, shape.rows});
  AnyBuffer candidates = Buffer<u32>();
  if (const u32 shares = engine.shares(bits.size()); shares > 1) {
    candidates = engine.scratch(Scratch::Small, Type::U32, shares);
    list.launch(kernel, bits, count, wants_largest, Buffer<u32>(), candidates);
  }
  list.launch(kernel, bits, count, wants_largest, candidates, position);
}

}  // namespace

void Algorithms::reduce(CommandList& list, Reduction reduction, const Input& values,
                        const AnyBuffer& result) {
  Engine& engine = *engine_;
  const Buffer<u32> count = count_of(values);
  require_reducible(reduction, {"the input", values.elements});
  const Type given = values.elements.type();
  const bool widens =
      reduction == Reduction::Sum && result.type() != given && result.type() == widened(given);
  require_shape({"the result", result}, widens ? result.type() : given, 1);
  engine.check_buffers(list, {{"the input", values.elements}, {"its count", count}},
                       {{"the result", result}});

  if (is_float(result.type()) && reduction == Reduction::Sum) {
    const Buffer<i64> total(engine.scratch(Scratch::Small, Type::I64, exact_total_words));
    list.fill(total, 0);
    record_exact_add(engine, list, values, total);
    record_rounding(engine, list, total, result);
    return;
  }
  const Type type = working_type(reduction, result.type());
  const auto launch = [&](const AnyBuffer& from, const Buffer<u32>& used, const AnyBuffer& to) {
    const TileShape shape = engine.tuning.streaming.holding(from.type());
    list.launch(
        engine.kernel("reduce.lk", "reduce", {from.type(), type, reduction, shape.subgroups, shape.rows}),
        from, used, to);
  };
  const u32 shares = engine.shares(values.elements.size());
  const AnyBuffer partials =
      shares == 1 ? result.reinterpret(type) : engine.scratch(Scratch::Small, type, shares);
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
  list.launch(engine_->kernel("exact_sum.lk", "carry"), total);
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
  const AnyBuffer pieces = engine.scratch(Scratch::Small, type, values.size() / segment_piece);
  if (!pieces.empty()) {
    list.launch(engine.kernel("segments.lk", "reduce_pieces", {type, reduction, width, teams}),
                values.reinterpret(type), offsets, count, pieces);
  }
  // Few segments are spread over many teams, as they may be long.
  const u32 each = std::min(tiles_for(segments, u64{engine.shares(values.size() + segments)} * teams),
                            engine.tuning.is_for_gpu ? subgroup_size : engine.tuning.least_share);
  list.launch(engine.kernel("segments.lk", "reduce_segments", {type, reduction, width, teams}),
              values.reinterpret(type), offsets, count, pieces, each, results.elements.reinterpret(type));
  // Last, since a GPU's host waits for a launch that may trap before it queues another.
  list.launch(engine.kernel("segments.lk", "check_offsets"), offsets, count, values.size());
}

}  // namespace lockstep::parallel
