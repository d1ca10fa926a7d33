#include "backends/cuda/capture.h"

#include <algorithm>
#include <utility>

namespace lockstep::cuda {
namespace {

/// Those of graphs have the highest bit set, since they stay in use while the others wrap around.
u32 new_ticket() {
  static std::atomic<u32> count = 0;
  constexpr u32 first = u32{1} << 31;
  return first + count++ % (Lane::harmless - first);
}

}  // namespace

Capture::Capture(const Source& source, Means means) : source_(source), means_(std::move(means)) {
  // The driver calls this on a thread of its own, which may not free anything on the GPU.
  using Flag = std::shared_ptr<std::atomic<bool>>;
  const auto end = [](void* flag) { **std::unique_ptr<Flag>(static_cast<Flag*>(flag)) = true; };
  auto flag = std::make_unique<Flag>(has_ended_);
  UserObjectHandle object = nullptr;
  check(driver().create_user_object(&object, flag.get(), end, 1, destructor_not_synchronized),
        "capture a graph");
  std::ignore = flag.release();
  check(driver().give_to_graph(source.graph, object, 1, move_references), "capture a graph");
}

bool Capture::uses(const backend::Memory* memory) const {
  const std::lock_guard lock(mutex_);
  return memories_.contains(memory);
}

const Suspect* Capture::find(u32 ticket) const {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(suspects_, ticket, &Suspect::ticket);
  return found != suspects_.end() ? &*found : nullptr;
}

runtime::Block Capture::take(u64 bytes, bool is_zero) {
  if (bytes == 0) return {};
  const auto suits = [&](const runtime::Block& block) {
    return block.is_zero == is_zero && block.bytes >= bytes;
  };
  std::vector<runtime::Block>& idle = *means_.idle_blocks;
  if (const auto found = std::ranges::find_if(idle, suits); found != idle.end()) {
    runtime::Block block = std::move(*found);
    idle.erase(found);
    hold(block.memory);
    return block;
  }
  runtime::Block block{std::make_shared<DeviceMemory>(means_.allocator, bytes), bytes, is_zero};
  const Current current(means_.helper.context());
  if (is_zero) clear(means_.helper, block.memory->address(), bytes);
  hold(block.memory);
  return block;
}

void Capture::keep(runtime::Block block) {
  if (block.bytes != 0) means_.idle_blocks->push_back(std::move(block));
}

void Capture::hold(std::shared_ptr<const void> used) { held_.insert(std::move(used)); }

void Capture::add(std::span<const backend::Command> commands, const runtime::LaunchContext& context) {
  const Current current(means_.helper.context());
  for (const backend::Command& command : commands) {
    note_memory(command);
    u32 ticket = Lane::harmless;
    if (const auto* launch = std::get_if<backend::Launch>(&command)) {
      const bool is_first = std::exchange(means_.needs_seal, false);
      if (module_of(*launch).may_fail()) {
        if (is_first) lane().seal(source_.stream);
        ticket = new_ticket();
        const std::lock_guard lock(mutex_);
        suspects_.push_back({ticket, module_of(*launch).program(), launch->groups, context});
      }
    }
    lane().issue(command, source_.stream, ticket);
  }
}

void Capture::add_cleanup(std::span<const backend::Command> commands) {
  const Current current(means_.helper.context());
  for (const backend::Command& command : commands) lane().issue(command, source_.stream, 0);
}

void Capture::note_memory(const backend::Command& command) {
  const std::lock_guard lock(mutex_);
  for_each_range(command, [&](const backend::Range& range) {
    if (dynamic_cast<const DeviceMemory*>(range.memory) != nullptr) memories_.insert(range.memory);
  });
}

}  // namespace lockstep::cuda
