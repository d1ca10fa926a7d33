// Records the launches of prefix_sum.lk, pairwise_scan.lk, pairwise_sweep.lk and compact.lk.
#include "library/parallel/engine.h"

namespace lockstep::parallel {
namespace {

void sweep_floats(Engine& engine, CommandList& list, const Input& values, bool is_inclusive,
                  const AnyBuffer& sums) {
  const Type type = sums.type();
  const TileShape shape = engine.tuning.float_scan.holding(type);
  const u32 tiles = tiles_for(sums.size(), shape.size());
  // No tile follows the last, so it needs no node.
  const u32 nodes = tiles - 1 + (tiles - 1) / (subgroup_size - 1);
  const u32 words = size_of(type) / status_value_bytes;
  Launch(engine.kernels.get("pairwise_sweep.lk", "sweep_tiles",
                            {type, unsigned_type(type), shape.subgroups, shape.rows}),
         {{"values", values.elements},
          {"count", count_of(values)},
          {"is_inclusive", is_inclusive},
          {"polls", engine.tuning.polls},
          {"tiles", tiles},
          {"results", sums},
          {"status", engine.scratch.take(Scratch::Status, Type::U64, u64{nodes} * words)}})
      .record(list);
}

void scan_floats(Engine& engine, CommandList& list, const Input& values, bool is_inclusive,
                 const AnyBuffer& sums) {
  const Type type = sums.type();
  // No tile follows the last, so it needs no node.
  const AnyBuffer nodes =
      engine.scratch.take(Scratch::Small, type, tiles_for(sums.size(), pairwise_tile) - 1);
  if (!nodes.empty()) {
    Launch(engine.kernels.get("pairwise_scan.lk", "tile_totals", {type}),
           {{"values", values.elements}, {"count", count_of(values)}, {"nodes", nodes}})
        .record(list);
  }
  for (u32 stride = 1; nodes.size() / stride > 1; stride *= subgroup_size) {
    Launch(engine.kernels.get("pairwise_scan.lk", "join_totals", {type}),
           {{"stride", stride}, {"nodes", nodes}})
        .record(list);
  }
  Launch(engine.kernels.get("pairwise_scan.lk", "scan_tiles", {type}), {{"values", values.elements},
                                                                        {"count", count_of(values)},
                                                                        {"is_inclusive", is_inclusive},
                                                                        {"nodes", nodes},
                                                                        {"results", sums}})
      .record(list);
}

void scan_integers(Engine& engine, CommandList& list, const Input& values, bool is_inclusive,
                   const AnyBuffer& sums) {
  const Tuning& tuning = engine.tuning;
  const Type type = unsigned_type(sums.type());
  const TileShape shape = tuning.scan.holding(type);
  const u32 tile = tuning.is_for_gpu ? shape.size() : tuning.cached_tile_bytes / size_of(type);
  const u32 tiles = tiles_for(sums.size(), tile);
  const AnyBuffer status =
      engine.scratch.take(Scratch::Status, Type::U64, u64{tiles} * (size_of(type) / status_value_bytes));
  if (tuning.is_for_gpu) {
    Launch(engine.kernels.get("prefix_sum.lk", "scan_in_registers", {type, shape.subgroups, shape.rows}),
           {{"values", as_bits(values.elements)},
            {"count", count_of(values)},
            {"is_inclusive", is_inclusive},
            {"polls", tuning.polls},
            {"tiles", tiles},
            {"sums", as_bits(sums)},
            {"status", status}})
        .record(list);
  } else {
    Launch(engine.kernels.get("prefix_sum.lk", "scan_in_cache", {type, tile}),
           {{"values", as_bits(values.elements)},
            {"count", count_of(values)},
            {"is_inclusive", is_inclusive},
            {"polls", tuning.polls},
            {"tiles", tiles},
            {"sums", as_bits(sums)},
            {"status", status},
            {"tickets", engine.scratch.take(Scratch::Small, Type::U32, 1)}})
        .on(Grid{engine.shares(sums.size())})
        .record(list);
  }
}

/// `flags` is empty if `is_unique`.
void keep(Engine& engine, CommandList& list, const Input& values, const AnyBuffer& flags, bool is_unique,
          const AnyBuffer& kept, const Buffer<u32>& kept_count) {
  const Buffer<u32> count = count_of(values);
  require_numbers({"the input", values.elements});
  require_shape({"the result", kept}, values.elements.type(), values.elements.size());
  require_length({"the result's count", kept_count}, 1);
  engine.check_buffers(
      list, {{"the input", values.elements}, {"the list of flags", flags}, {"the input's count", count}},
      {{"the result", kept}, {"the result's count", kept_count}});

  const AnyBuffer bits = as_bits(values.elements);
  const Type compared = is_unique && is_float(kept.type()) ? kept.type() : bits.type();
  if (engine.tuning.is_for_gpu) {
    const TileShape shape = engine.tuning.compaction.holding(bits.type());
    const u32 tiles = tiles_for(bits.size(), shape.size());
    Launch(engine.kernels.get("compact.lk", "compact_tiles",
                              {compared, bits.type(), flags.type(), is_unique, shape.subgroups, shape.rows}),
           {{"values", bits},
            {"flags", flags},
            {"count", count},
            {"polls", engine.tuning.polls},
            {"tiles", tiles},
            {"kept", as_bits(kept)},
            {"kept_count", kept_count},
            {"status", engine.scratch.take(Scratch::Status, Type::U64, tiles)}})
        .record(list);
    return;
  }
  const std::initializer_list<kit::Generic> generics = {compared, bits.type(), flags.type(), is_unique};
  const AnyBuffer totals =
      engine.scratch.take(Scratch::Small, Type::U32, engine.shares(bits.size(), scalar_cost));
  Launch(engine.kernels.get("compact.lk", "count_shares", generics),
         {{"values", bits}, {"flags", flags}, {"count", count}, {"totals", totals}})
      .record(list);
  Launch(engine.kernels.get("compact.lk", "copy_shares", generics), {{"values", bits},
                                                                     {"flags", flags},
                                                                     {"count", count},
                                                                     {"totals", totals},
                                                                     {"kept", as_bits(kept)},
                                                                     {"kept_count", kept_count}})
      .record(list);
}

}  // namespace

void Algorithms::prefix_sum(CommandList& list, const Input& values, const AnyBuffer& sums, Prefix prefix) {
  require_numbers({"the input", values.elements});
  require_shape({"the result", sums}, values.elements.type(), values.elements.size());
  engine_->check_buffers(list, {{"the input", values.elements}, {"its count", count_of(values)}},
                         {{"the result", sums}});
  const auto for_floats = engine_->tuning.is_for_gpu ? sweep_floats : scan_floats;
  (is_float(sums.type()) ? for_floats : scan_integers)(*engine_, list, values, prefix == Prefix::Inclusive,
                                                       sums);
}

void Algorithms::compact(CommandList& list, const Input& values, const AnyBuffer& flags,
                         const AnyBuffer& kept, const Buffer<u32>& kept_count) {
  require_elements({"the list of flags", flags}, is_integer(flags.type()), "integers");
  require_length({"the list of flags", flags}, values.elements.size());
  keep(*engine_, list, values, flags, false, kept, kept_count);
}

void Algorithms::unique(CommandList& list, const Input& values, const AnyBuffer& kept,
                        const Buffer<u32>& kept_count) {
  keep(*engine_, list, values, Buffer<u8>(), true, kept, kept_count);
}

}  // namespace lockstep::parallel
