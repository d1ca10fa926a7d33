#include "runtime/plane_memory.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "runtime/codes.h"
#include "support/codes.h"
#include "support/text.h"

namespace lockstep::runtime {
namespace {

/// Of one plane in the copies of all threads.
constexpr u64 most_bytes_of_copies = u64{256} << 20;
/// Landing this many elements of a thread's copy costs what one locked add does.
constexpr double elements_for_one_lock = 4;
/// A GPU's atomics are at their fastest once they spread over this many words.
constexpr u64 words_without_contention = u64{1} << 16;
constexpr u64 most_replicas = 1024;
constexpr double least_adds_of_a_replica = 64;
constexpr u64 cache_line = 64;

}  // namespace

PlaneMemory::PlaneMemory(const KernelState& kernel, std::size_t channel, const backend::Launch& launch,
                         BlockSource& blocks, u64 most_bytes)
    : kernel_(kernel),
      blocks_(blocks),
      channel_(kernel.deferred->lowered->channels[channel]),
      state_(kernel.deferred->channels[channel]),
      target_(launch.bindings[channel_.target]),
      resident_(channel_.all_planes()),
      mark_bytes_(checked_round_up(
          (1 + ceil_divide(target_.value, lower::Channel::block)) * channel_.mark_bytes(), cache_line)) {
  const u64 cells = std::max<u64>(target_.value, 1);
  // A resident launch has few invocations, each with much to do.
  const double adds = kernel.program.threads().resident
                          ? HUGE_VAL
                          : channel_.adds_of_an_invocation * launch.groups.x * launch.groups.y *
                                launch.groups.z * kernel.program.data().workgroup_invocations();
  if (kernel.deferred->spreading != lower::Spreading::Replicas) {
    const u32 threads = kernel.device->backend->traits().compute_units;
    if (cells * threads * sizeof(u64) <= most_bytes_of_copies &&
        static_cast<double>(cells * threads) <= adds * elements_for_one_lock)
      copies_ = threads;
  } else {
    const auto useful = static_cast<u64>(
        std::min<double>(adds / static_cast<double>(cells) / least_adds_of_a_replica, most_replicas));
    replica_bits_ = std::bit_width(std::max<u64>(std::min(useful, words_without_contention / cells), 1)) - 1;
  }
  if (words() * copies_ * sizeof(u64) > most_bytes)
    resident_ = channel_.usual_planes() | state_.wanted_planes;
}

backend::Binding PlaneMemory::plane_binding(u64 length) const {
  return {planes_.range(0, words() * copies_ * sizeof(u64)), length};
}

backend::Binding PlaneMemory::mark_binding(u64 length) const {
  return {marks_.range(0, mark_bytes_ * copies_), length};
}

void PlaneMemory::take_planes() {
  const u64 bytes = words() * copies_ * sizeof(u64);
  std::string reason = "the limit is 32 GiB";
  try {
    if (words() * copies_ <= all_ones(Type::U32)) {
      planes_ = blocks_.take(bytes, true);
      return;
    }
  } catch (const Error& error) {
    if (error.code() != codes::out_of_device_memory.id && error.code() != codes::out_of_host_memory.id) throw;
    reason = "the device has too little free";
  }
  state_.wanted_planes = 0;
  // Planes for the exponents of earlier launches, and copies for threads, only save time.
  if (copies_ > 1 || (!has_run_ && resident_ != channel_.usual_planes() && may_run_short())) {
    if (!has_run_ && may_run_short()) resident_ = channel_.usual_planes();
    copies_ = 1;
    return take_planes();
  }
  const Symbol& target = kernel_.program.parameters()[channel_.target];
  throw Error(codes::out_of_device_memory,
              fmt::format("accumulating into {} takes {} MiB, which is {} bytes for each element, and {}",
                          in_quotes(target.name), ceil_divide(bytes, u64{1} << 20),
                          channel_.plane_count(resident_) * sizeof(u64), reason),
              "accumulate into a part of it at a time, or add values of fewer magnitudes. It is unchanged.",
              kernel_.program.locate(target.position));
}

void PlaneMemory::prepare(Recording& recording) {
  take_planes();
  has_run_ = true;
  if (!marks_.memory) marks_ = blocks_.take(mark_bytes_ * copies_, false);
  const backend::Binding marks = mark_binding(mark_bytes_);
  recording.commands.emplace_back(backend::Fill{marks.range, 0, sizeof(u32)});
  std::vector<backend::Binding>& bindings = recording.call.bindings;
  bindings.insert(bindings.end(), {plane_binding(words()), marks, {{}, resident_}, {{}, replica_bits_}});
  if (channel_.is_queued) bindings.insert(bindings.end(), {{{}, channel_.target}, {{}, target_.value}});
}

void PlaneMemory::record_report(Recording& recording) {
  const u32 row = channel_.mark_bytes();
  missed_.assign(may_run_short() ? u64{copies_} * row : 0, {});
  for (std::size_t copy = 0; copy < missed_.size() / row; ++copy)
    recording.commands.emplace_back(
        backend::Read{&missed_[copy * row], marks_.range(copy * mark_bytes_, row)});
}

bool PlaneMemory::had_enough() {
  const u64 before = resident_;
  for (std::size_t i = 0; i < missed_.size(); ++i)
    resident_ |= std::to_integer<u64>(missed_[i]) << i % channel_.mark_bytes();
  if (resident_ != before) state_.wanted_planes |= resident_;
  return resident_ == before;
}

void PlaneMemory::record_landing(Recording& recording) {
  if (target_.value == 0) return;
  const u32 replicas = 1U << replica_bits_;
  const u32 lanes = replicas >= subgroup_size ? subgroup_size : 1;
  const backend::Executable& code = lanes == 1 ? *state_.landing : *state_.landing_by_subgroups.get([&] {
    return kernel_.load(kernel_.source->helper({Helper::Landing{channel_, lanes}}));
  });
  const bool has_copies = copies_ > 1;
  recording.call.bindings = {target_,
                             plane_binding(words() * copies_),
                             mark_binding(mark_bytes_ * copies_),
                             {{}, resident_},
                             {{}, replica_bits_},
                             {{}, has_copies ? copies_ : replicas},
                             {{}, has_copies ? words() : 1},
                             {{}, has_copies ? mark_bytes_ : 0}};
  recording.call.groups = {static_cast<u32>(ceil_divide(target_.value * lanes, lower::Channel::block)), 1, 1};
  recording.add_single_launch(code);
}

void PlaneMemory::release() {
  blocks_.keep(std::move(planes_));
  blocks_.keep(std::move(marks_));
}

}  // namespace lockstep::runtime
