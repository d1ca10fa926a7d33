#include "runtime/stage_memory.h"

#include <fmt/core.h>

#include <bit>

#include "ir/codes.h"
#include "support/text.h"

namespace lockstep::runtime {
namespace {

using lower::List;

constexpr u64 most_units = u64{1} << 30;
constexpr u64 units_of_a_shard = 4096;
constexpr u64 most_shards = 64;
/// Up to here a launch without loops gets room for all that it can append, so that it surely runs only once.
constexpr u64 most_words_for_the_worst_case = u64{1} << 22;
constexpr u64 least_words = u64{1} << 18;
/// The next launch may append a little more, and so may another attempt whose atomics come in another order.
constexpr double spare_room = 1.25;
/// Enough to fill a GPU.
constexpr u64 gathering_subgroups = u64{1} << 16;

}  // namespace

StageMemory::StageMemory(const KernelState& kernel, std::size_t list, const backend::Launch& launch)
    : kernel_(kernel), list_(kernel.deferred->lowered->lists[list]), state_(kernel.deferred->lists[list]) {
  const double units = 1.0 * launch.groups.x * launch.groups.y * launch.groups.z *
                       kernel.deferred->lowered->units_of_a_workgroup;
  if (units > most_units) {
    refuse("the launch has too many invocations",
           "give each invocation more work, in a loop, or launch the parts one after another.");
  }
  units_ = static_cast<u64>(units);
  const std::optional<u64> most_words = list_.most_words_of_a_unit;
  if (most_words && *most_words * units_ <= most_words_for_the_worst_case && units_ < 4 * units_of_a_shard) {
    shard_words_ = *most_words * units_;
    may_run_short_ = false;
    return;
  }
  shard_bits_ = std::bit_width(std::clamp<u64>(units_ / units_of_a_shard, 1, most_shards)) - 1;
  // The last launch may have been unlike this one, so its figure does not claim much of the device.
  const double most_guessed =
      static_cast<double>(kernel.device->backend->traits().memory_bytes) / 16 / sizeof(u32);
  const double guess = std::min({state_.words_of_a_unit * units * spare_room, most_guessed, 0x1p31});
  shard_words_ = std::max(static_cast<u64>(guess), least_words) / shards();
}

backend::Binding StageMemory::counter_binding() const {
  const u64 length = shards() * List::counter_stride;
  return {tables_.range(0, length * sizeof(u64)), length};
}

backend::Binding StageMemory::unit_binding() const {
  return {tables_.range(counter_binding().range.bytes, 2 * units_ * sizeof(u32)), 2 * units_};
}

backend::Binding StageMemory::block_binding() const {
  const backend::Range units = unit_binding().range;
  return {tables_.range(units.offset + units.bytes, blocks() * sizeof(u32)), blocks()};
}

backend::Binding StageMemory::word_binding() const {
  return {words_.range(0, shards() * shard_words_ * sizeof(u32)), shards() * shard_words_};
}

void StageMemory::refuse(std::string_view problem, std::string fix) const {
  const Symbol& list = kernel_.program.parameters()[list_.target];
  throw Error(codes::bad_size, fmt::format("{} for the list {}", problem, in_quotes(list.name)),
              std::move(fix), kernel_.program.locate(list.position));
}

void StageMemory::prepare(Recording& recording) {
  const u64 table_bytes = block_binding().range.offset + block_binding().range.bytes;
  if (!tables_.memory) tables_ = BlockCache::take(*kernel_.device, table_bytes, false);
  if (words_.bytes < word_binding().range.bytes) {
    words_ = {};
    words_ = BlockCache::take(*kernel_.device, word_binding().range.bytes, false);
  }
  recording.commands.emplace_back(backend::Fill{tables_.range(0, table_bytes), 0, sizeof(u32)});
  std::vector<backend::Binding>& bindings = recording.call.bindings;
  bindings.insert(bindings.end(),
                  {word_binding(), unit_binding(), counter_binding(), {{}, shard_bits_}, {{}, shard_words_}});
}

void StageMemory::record_report(Recording& recording) {
  Call& call = recording.call;
  call.bindings = {unit_binding(), block_binding()};
  call.groups = {static_cast<u32>(blocks() - 1), 1, 1};
  recording.add_single_launch(*kernel_.deferred->scan_units);
  call.bindings = {block_binding()};
  call.groups = {1, 1, 1};
  recording.add_single_launch(*kernel_.deferred->scan_blocks);

  counters_.resize(counter_binding().value);
  recording.commands.emplace_back(
      backend::Read{reinterpret_cast<std::byte*>(counters_.data()), counter_binding().range});
  const backend::Range blocks = block_binding().range;
  recording.commands.emplace_back(
      backend::Read{reinterpret_cast<std::byte*>(&appended_words_),
                    tables_.range(blocks.offset + blocks.bytes - sizeof(u32), sizeof(u32))});
}

bool StageMemory::had_enough() {
  const u64 needed = std::ranges::max(counters_);
  state_.words_of_a_unit = static_cast<double>(needed * shards()) / static_cast<double>(units_);
  if (needed <= shard_words_) return true;
  const u64 limit = all_ones(Type::U32) / shards();
  if (needed > limit)
    refuse("the launch appends more than 16 GiB", "launch the parts of the work one after another.");
  shard_words_ = std::min(static_cast<u64>(static_cast<double>(needed) * spare_room), limit);
  return false;
}

void StageMemory::record_gathering(Recording& recording, const ListRoom& list_room) {
  const u64 elements = appended_words_ / (size_of(list_.word) == 8 ? 2 : 1);
  const backend::Range room = list_room(list_.target, elements);
  if (elements == 0) return;
  const bool is_cpu = kernel_.deferred->spreading != lower::Spreading::Replicas;
  const u64 share = is_cpu ? subgroup_size : std::clamp<u64>(units_ / gathering_subgroups, 1, subgroup_size);
  recording.call.bindings = {{room, elements}, word_binding(), unit_binding(), block_binding(), {{}, share}};
  recording.call.groups = {
      static_cast<u32>(ceil_divide(ceil_divide(units_, share) * subgroup_size, List::block)), 1, 1};
  recording.add_single_launch(*state_.gather);
}

void StageMemory::release() {
  BlockCache::keep(*kernel_.device, std::move(words_));
  BlockCache::keep(*kernel_.device, std::move(tables_));
}

}  // namespace lockstep::runtime
