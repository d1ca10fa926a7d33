// Records the launches of indexed.lk.
#include <algorithm>
#include <cmath>

#include "library/parallel/codes.h"
#include "library/parallel/engine.h"

namespace lockstep::parallel {
namespace {

constexpr u32 shared_bins = 4096;

f64 value_of(Type type, u64 bits) {
  if (type == Type::F32) return std::bit_cast<f32>(static_cast<u32>(bits));
  if (type == Type::F64) return std::bit_cast<f64>(bits);
  if (type == Type::I32) return static_cast<i32>(bits);
  return type == Type::I64 ? static_cast<f64>(static_cast<i64>(bits)) : static_cast<f64>(bits);
}

void require_bins(Type type, Scalar low, Scalar width) {
  const f64 start = value_of(type, kit::convert("the start of the first bin", low, type).bits);
  const f64 step = value_of(type, kit::convert("the width of a bin", width, type).bits);
  if (std::isfinite(start) && std::isfinite(step) && step > 0) return;
  throw Error(codes::bad_bins,
              "the bins start at " + std::to_string(start) + " and are " + std::to_string(step) + " wide",
              "pass a finite start, and a finite width above 0.");
}

}  // namespace

void Algorithms::histogram(CommandList& list, const Input& values, const Buffer<u32>& counts) {
  if (values.elements.type() == Type::F32) return histogram<f32>(list, values, counts, 0, 1);
  if (values.elements.type() == Type::F64) return histogram<f64>(list, values, counts, 0, 1);
  histogram<u32>(list, values, counts, 0, 1);
}

void Algorithms::histogram(CommandList& list, const Input& values, const Buffer<u32>& counts, Scalar low,
                           Scalar width) {
  Engine& engine = *engine_;
  const Type type = values.elements.type();
  const Buffer<u32> count = count_of(values);
  require_numbers({"the input", values.elements});
  require_bins(type, low, width);
  engine.check_buffers(list, {{"the input", values.elements}, {"its count", count}},
                       {{"the histogram", counts}});

  const TileShape shape = engine.tuning.streaming.holding(type);
  const u32 threads = engine.tuning.is_for_gpu ? shape.subgroups * subgroup_size : 1;
  const Kernel& kernel = engine.kernels.get(
      "indexed.lk", "histogram",
      {type, unsigned_type(type), counts.size() <= shared_bins ? shared_bins : 0, threads, shape.rows});
  Launch(kernel, {{"values", values.elements},
                  {"count", count},
                  {"low", low},
                  {"width", width},
                  {"bins", counts.size()},
                  {"counts", counts}})
      .on(Grid{engine.shares(values.elements.size())})
      .record(list);
}

void Algorithms::weighted_histogram(CommandList& list, const Input& values, const AnyBuffer& weights,
                                    const AnyBuffer& sums, Scalar low, Scalar width) {
  const Type type = values.elements.type();
  const Buffer<u32> count = count_of(values);
  require_numbers({"the input", values.elements});
  require_numbers({"the histogram", sums});
  require_shape({"the list of weights", weights}, sums.type(), values.elements.size());
  require_bins(type, low, width);
  engine_->check_buffers(
      list, {{"the input", values.elements}, {"the list of weights", weights}, {"the count", count}},
      {{"the histogram", sums}});
  Launch(engine_->kernels.get("indexed.lk", "weighted_histogram", {type, unsigned_type(type), sums.type()}),
         {{"values", values.elements},
          {"weights", weights},
          {"count", count},
          {"low", low},
          {"width", width},
          {"bins", sums.size()},
          {"sums", sums}})
      .record(list);
}

void Algorithms::scatter_add(CommandList& list, const AnyBuffer& values, const Input& indices,
                             const AnyBuffer& target, u32 row_length) {
  const Buffer<u32> count = count_of(indices);
  require_numbers({"the target", target});
  require_elements({"the list of indices", indices.elements}, indices.elements.type() == Type::U32, "u32");
  require_shape({"the input", values}, target.type(), indices.elements.size() * row_length);
  require_length({"the target", target}, row_length == 0 ? 0 : target.size() / row_length * row_length);
  engine_->check_buffers(
      list, {{"the input", values}, {"the list of indices", indices.elements}, {"the count", count}},
      {{"the target", target}});
  if (row_length == 0) return;
  Launch(engine_->kernels.get("indexed.lk", "scatter_add", {target.type(), row_length != 1}),
         {{"values", values},
          {"indices", indices.elements},
          {"count", count},
          {"row_length", row_length},
          {"target", target}})
      .record(list);
}

void Algorithms::gather(CommandList& list, const AnyBuffer& values, const Input& indices,
                        const AnyBuffer& results) {
  const Buffer<u32> count = count_of(indices);
  require_numbers({"the input", values});
  require_elements({"the list of indices", indices.elements}, indices.elements.type() == Type::U32, "u32");
  require_shape({"the result", results}, values.type(), indices.elements.size());
  engine_->check_buffers(
      list, {{"the input", values}, {"the list of indices", indices.elements}, {"the count", count}},
      {{"the result", results}});
  Launch(engine_->kernels.get("indexed.lk", "gather", {unsigned_type(values.type())}),
         {{"values", as_bits(values)},
          {"indices", indices.elements},
          {"count", count},
          {"results", as_bits(results)}})
      .record(list);
}

void Algorithms::scatter(CommandList& list, const AnyBuffer& values, const Input& indices,
                         const AnyBuffer& target) {
  Engine& engine = *engine_;
  const Buffer<u32> count = count_of(indices);
  require_numbers({"the target", target});
  require_elements({"the list of indices", indices.elements}, indices.elements.type() == Type::U32, "u32");
  require_shape({"the input", values}, target.type(), indices.elements.size());
  engine.check_buffers(
      list, {{"the input", values}, {"the list of indices", indices.elements}, {"the count", count}},
      {{"the target", target}});

  const Type type = unsigned_type(values.type());
  if (engine.tuning.is_for_gpu) {
    const AnyBuffer claims = engine.scratch.take(Scratch::Column, Type::U32, target.size());
    Launch(engine.kernels.get("indexed.lk", "claim_places"),
           {{"indices", indices.elements}, {"count", count}, {"places", claims.size()}, {"claims", claims}})
        .record(list);
    Launch(engine.kernels.get("indexed.lk", "fetch_claimed", {type}),
           {{"values", as_bits(values)}, {"claims", claims}, {"target", as_bits(target)}})
        .record(list);
  } else {
    const Grid owners{std::min(engine.shares(values.size()), device().traits().compute_units)};
    Launch(engine.kernels.get("indexed.lk", "scatter_owned", {type}), {{"values", as_bits(values)},
                                                                       {"indices", indices.elements},
                                                                       {"count", count},
                                                                       {"target", as_bits(target)}})
        .on(owners)
        .record(list);
  }
}

}  // namespace lockstep::parallel
