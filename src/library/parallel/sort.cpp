// Records the launches of the radix sort: sort_tiles.lk on a GPU, and sort_shares.lk for pairs on a CPU.
#include <algorithm>

#include "library/parallel/bucket_sort.h"
#include "library/parallel/engine.h"

namespace lockstep::parallel {
namespace {

/// Keys and their values, as unsigned bits. The values may be empty.
struct Columns {
  AnyBuffer keys;
  AnyBuffer values;
};

Columns spare_columns(Engine& engine, const Columns& like) {
  const auto spare = [&](const AnyBuffer& column, bool is_wider) {
    return engine.scratch.take(is_wider ? Scratch::Column : Scratch::NarrowerColumn, column.type(),
                               column.size());
  };
  const bool has_wider_values = like.values.size_bytes() > like.keys.size_bytes();
  return {spare(like.keys, !has_wider_values), spare(like.values, has_wider_values)};
}

/// The passes go to the spare columns and to the result in turn. Their number is even, and the first alone
/// reads the input, so the result may be the input.
class Sorter {
 public:
  Sorter(Engine& engine, CommandList& list, Type key_type, Buffer<u32> count, Columns input, Columns result)
      : engine_(engine),
        list_(list),
        key_type_(key_type),
        count_(std::move(count)),
        input_(std::move(input)),
        result_(std::move(result)),
        spare_(spare_columns(engine, input_)) {}

  void record() { engine_.tuning.is_for_gpu ? sweep_tiles() : deal_shares(); }

 private:
  u32 passes() const { return size_of(key_type_); }
  bool has_values() const { return !input_.values.empty(); }
  const Columns& source(u32 pass) const { return pass == 0 ? input_ : target(pass - 1); }
  const Columns& target(u32 pass) const { return pass % 2 == 0 ? spare_ : result_; }

  void sweep_tiles() {
    const Tuning& tuning = engine_.tuning;
    const Type key = input_.keys.type();
    const Type value = input_.values.type();
    const Type wider = size_of(value) > size_of(key) ? value : key;
    const TileShape shape = TileShape{radix / subgroup_size, tuning.sort_rows}.holding(wider);
    const u32 tiles = tiles_for(input_.keys.size(), shape.size());
    const AnyBuffer totals = engine_.scratch.take(Scratch::Small, Type::U32, u64{passes()} * radix);
    const AnyBuffer status = engine_.scratch.take(Scratch::Status, Type::U32, u64{tiles} * radix);
    const Kernel& counter = engine_.kernels.get("sort_tiles.lk", "count_all_digits",
                                                {key_type_, key, tuning.streaming.holding(key).rows});
    const Kernel& sorter =
        engine_.kernels.get("sort_tiles.lk", "sort_tiles",
                            {key_type_, key, value, wider, has_values(), shape.rows, tuning.sort_window});

    Launch(counter, {{"keys", input_.keys}, {"count", count_}, {"totals", totals}})
        .on(Grid{engine_.shares(input_.keys.size())})
        .record(list_);
    for (u32 pass = 0; pass < passes(); ++pass) {
      Launch(sorter, {{"keys", source(pass).keys},
                      {"values", source(pass).values},
                      {"count", count_},
                      {"totals", totals.slice(u64{pass} * radix, radix)},
                      {"shift", radix_bits * pass},
                      {"polls", tuning.polls},
                      {"tiles", tiles},
                      {"sorted_keys", target(pass).keys},
                      {"sorted_values", target(pass).values},
                      {"status", status}})
          .record(list_);
    }
  }

  /// How many shares there are, and how many slots each has for a digit.
  std::pair<u32, u32> plan_staging() const {
    const Tuning& tuning = engine_.tuning;
    const u32 shares = engine_.shares(input_.keys.size(), scalar_cost);
    const u32 threads = std::min(engine_.device.traits().compute_units, shares);
    const u32 element_bytes = size_of(key_type_) + size_of(input_.values.type());
    const u32 longest_run = tuning.staged_bytes / radix / element_bytes;
    const auto slots = static_cast<u32>(input_.keys.size() / radix / tuning.elements_for_a_slot);
    const u32 staged_shares = std::clamp(slots / longest_run / threads * threads, threads, shares);
    // An odd number of cache lines, so that the digits spread over the cache's sets.
    constexpr u32 line = 16;
    const u32 lines = std::min(slots / staged_shares, longest_run) / line;
    if (lines < 3) return {shares, 0};
    return {staged_shares, ((lines - 1) | 1) * line};
  }

  void deal_shares() {
    const Type key = input_.keys.type();
    const Type value = input_.values.type();
    const auto [shares, run] = plan_staging();
    const u64 slots = u64{shares} * radix * run;
    const u64 key_bytes = slots * size_of(key);
    const u64 value_bytes = slots * size_of(value);
    const AnyBuffer staging = engine_.scratch.take(Scratch::Status, Type::U8, key_bytes + value_bytes);
    const AnyBuffer counts = engine_.scratch.take(Scratch::Small, Type::U32, u64{shares} * radix);
    const Kernel& counter = engine_.kernels.get("sort_shares.lk", "count_digits", {key_type_, key});
    const Kernel& dealer = engine_.kernels.get("sort_shares.lk", "deal_by_digit", {key_type_, key, value});
    for (u32 pass = 0; pass < passes(); ++pass) {
      Launch(
          counter,
          {{"keys", source(pass).keys}, {"count", count_}, {"shift", radix_bits * pass}, {"counts", counts}})
          .record(list_);
      Launch(dealer, {{"keys", source(pass).keys},
                      {"values", source(pass).values},
                      {"count", count_},
                      {"counts", counts},
                      {"shift", radix_bits * pass},
                      {"run", run},
                      {"staged_keys", staging.slice(0, key_bytes).reinterpret(key)},
                      {"staged_values", staging.slice(key_bytes, value_bytes).reinterpret(value)},
                      {"sorted_keys", target(pass).keys},
                      {"sorted_values", target(pass).values}})
          .record(list_);
    }
  }

  Engine& engine_;
  CommandList& list_;
  Type key_type_;
  Buffer<u32> count_;
  Columns input_;
  Columns result_;
  Columns spare_;
};

void sort_columns(Engine& engine, CommandList& list, const Input& keys, const AnyBuffer& values,
                  const AnyBuffer& sorted_keys, const AnyBuffer& sorted_values) {
  const Buffer<u32> count = count_of(keys);
  require_numbers({"the list of keys", keys.elements});
  require_numbers({"the list of values", values});
  require_shape({"the list of sorted keys", sorted_keys}, keys.elements.type(), keys.elements.size());
  require_shape({"the list of sorted values", sorted_values}, values.type(), values.size());
  const auto unless_in_place = [&](const AnyBuffer& input, const AnyBuffer& result) {
    return engine.is_same_memory(result, input) ? AnyBuffer() : input;
  };
  engine.check_buffers(
      list,
      {{"the list of keys", unless_in_place(keys.elements, sorted_keys)},
       {"the list of values", unless_in_place(values, sorted_values)},
       {"the count", count}},
      {{"the list of sorted keys", sorted_keys}, {"the list of sorted values", sorted_values}});
  if (sorted_keys.empty()) return;
  if (!engine.tuning.is_for_gpu && values.empty()) {
    sort_in_buckets(engine, list, keys.elements, count, sorted_keys);
    return;
  }
  Sorter(engine, list, sorted_keys.type(), count, {as_bits(keys.elements), as_bits(values)},
         {as_bits(sorted_keys), as_bits(sorted_values)})
      .record();
}

}  // namespace

void Algorithms::sort(CommandList& list, const Input& keys, const AnyBuffer& sorted_keys) {
  sort_columns(*engine_, list, keys, Buffer<u32>(), sorted_keys, Buffer<u32>());
}

void Algorithms::sort(CommandList& list, const Input& keys, const AnyBuffer& values,
                      const AnyBuffer& sorted_keys, const AnyBuffer& sorted_values) {
  require_length({"the list of values", values}, keys.elements.size());
  sort_columns(*engine_, list, keys, values, sorted_keys, sorted_values);
}

}  // namespace lockstep::parallel
