#include "runtime/recording.h"

#include "ir/reports.h"
#include "ir/signature.h"
#include "runtime/deferred_kernel.h"
#include "runtime/deferred_launch.h"
#include "runtime/log.h"
#include "runtime/split_launch.h"

namespace lockstep::runtime {
namespace {

/// The log of the call, if the back end uses its own instead. The call's is then neither cleared nor written.
std::optional<SymbolId> watched_log(const KernelState& kernel, const Call& call) {
  if (!kernel.device->watches_logs) return std::nullopt;
  const std::optional<SymbolId> log = Signature::of(kernel.program).log;
  const KernelState& launched = kernel.deferred ? *kernel.deferred->main : kernel;
  const bool prints = log && call.bindings[*log].value > log_layout::first_line;
  return prints || launched.splits(call.groups) ? std::nullopt : log;
}

}  // namespace

backend::Range BlockPool::borrow(DeviceState& device, u64 bytes) {
  if (bytes == 0) return {};
  constexpr u64 negligible_waste = u64{64} << 10;
  Block* best = nullptr;
  for (Block& block : blocks_) {
    if (block.last_launch == launch_ || block.bytes < bytes) continue;
    const bool stays_anyway = block.last_launch >= first_launch_;
    if (!stays_anyway && block.bytes - bytes > std::max(bytes, negligible_waste)) continue;
    if (best == nullptr || block.bytes < best->bytes) best = &block;
  }
  if (best == nullptr) {
    std::erase_if(blocks_, [&](const Block& block) { return block.last_launch < first_launch_; });
    if (new_bytes_ != 0) device.require_room(new_bytes_ + bytes);
    best = &blocks_.emplace_back(Block{device.allocate(bytes), bytes, launch_});
    new_bytes_ += bytes;
  }
  best->last_launch = launch_;
  return {best->memory.get(), 0, bytes};
}

void Recording::add_launch(const KernelState& kernel) {
  const std::optional<SymbolId> watched = watched_log(kernel, call);
  if (watched) call.bindings[*watched].range = {};
  if (kernel.deferred) {
    steered.push_back({commands.size(), &kernel});
    bindings.insert(bindings.end(), call.bindings.begin(), call.bindings.end());
    commands.emplace_back(backend::Launch{nullptr, call.bindings, call.groups});
  } else if (kernel.splits(call.groups)) {
    prepare_split(*this, kernel);
    add_split_launches(*this, kernel);
  } else {
    add_single_launch(*kernel.executable);
  }
  if (!watched && !call.shapes.empty()) add_log_read(kernel.program);
}

void Recording::add_log_read(const Program& program) {
  const std::optional<SymbolId> log = Signature::of(program).log;
  if (!log) return;
  const backend::Binding& binding = call.bindings[*log];
  if (log_words.size() < binding.value) log_words.resize(binding.value);
  commands.emplace_back(backend::Read{nullptr, binding.range});
  logs.push_back({commands.size() - 1, program, call.groups});
}

void Recording::add_single_launch(const backend::Executable& executable) {
  bindings.insert(bindings.end(), call.bindings.begin(), call.bindings.end());
  commands.emplace_back(backend::Launch{&executable, call.bindings, call.groups});
}

void Recording::clear() {
  commands.clear();
  bindings.clear();
  steered.clear();
  logs.clear();
  held.clear();
  user_commands = 0;
  blocks.clear();
}

void Recording::link() {
  for (const LogRead& log : logs)
    std::get<backend::Read>(commands[log.command]).to = reinterpret_cast<std::byte*>(log_words.data());
  std::span<const backend::Binding> rest = bindings;
  for (backend::Command& command : commands) {
    auto* launch = std::get_if<backend::Launch>(&command);
    if (launch == nullptr) continue;
    // An earlier submission may be reading these commands, but then they are linked already.
    if (launch->bindings.data() != rest.data()) launch->bindings = rest.first(launch->bindings.size());
    rest = rest.subspan(launch->bindings.size());
  }
}

void Recording::submit(const DeviceState& device, const ListRoom& list_room) {
  std::size_t done = 0;
  auto log = logs.begin();
  const auto read_logs_before = [&](std::size_t end) {
    for (; log != logs.end() && log->command < end; ++log) {
      device.submit(std::span(commands).subspan(done, log->command + 1 - done));
      done = log->command + 1;
      const u64 bytes = std::get<backend::Read>(commands[log->command]).from.bytes;
      read_log(log->program, log->groups, std::span(log_words).first(bytes / sizeof(u64)));
    }
  };
  for (const auto& [index, deferred] : steered) {
    read_logs_before(index);
    if (done < index) device.submit(std::span(commands).subspan(done, index - done));
    const auto& launch = std::get<backend::Launch>(commands[index]);
    if (deferred != nullptr) {
      run_deferred(*deferred, launch, list_room);
    } else {
      last_step_launches = repeat_step(device, launch, last_step_launches, step_bindings);
    }
    done = index + 1;
  }
  if (!logs.empty()) read_logs_before(commands.size());
  if (done == 0 || done < commands.size()) device.submit(std::span(commands).subspan(done));
}

}  // namespace lockstep::runtime
