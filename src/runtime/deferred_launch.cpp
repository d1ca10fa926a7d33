#include "runtime/deferred_launch.h"

#include "ir/signature.h"
#include "runtime/plane_memory.h"
#include "runtime/stage_memory.h"

namespace lockstep::runtime {
namespace {

void run_as_written(const KernelState& kernel, backend::Launch launch, const ListRoom& list_room) {
  const DeviceState& device = *kernel.device;
  device.submit({});  // Waits for what was started before.
  launch.executable = kernel.deferred->as_written.get();
  const AppendedBytes appended = dynamic_cast<RunsDeferredWrites&>(*device.backend).launch_as_written(launch);
  for (const SymbolId list : Signature::of(kernel.program).lists) {
    const u64 elements = appended[list].size() / size_of(kernel.program.parameters()[list].type);
    const backend::Command upload = backend::Upload{list_room(list, elements), appended[list].data()};
    device.submit({&upload, 1});
  }
}

class DeferredLaunch {
 public:
  DeferredLaunch(const KernelState& kernel, const backend::Launch& launch)
      : deferred_(*kernel.deferred), device_(*kernel.device), blocks_(device_), launch_(launch) {
    for (std::size_t i = 0; i < deferred_.channels.size(); ++i)
      planes_.emplace_back(kernel, i, launch, blocks_);
    for (std::size_t i = 0; i < deferred_.lists.size(); ++i) stages_.emplace_back(kernel, i, launch);
  }

  void run(const ListRoom& list_room) {
    const bool may_run_short = std::ranges::any_of(planes_, &PlaneMemory::may_run_short) ||
                               std::ranges::any_of(stages_, &StageMemory::may_run_short);
    if (may_run_short) save_inputs();
    record_attempt();
    if (may_run_short || !stages_.empty()) {
      while (!attempt_succeeds()) {
        restore_inputs();
        record_attempt();
      }
    }

    for (StageMemory& stage : stages_) stage.record_gathering(commands_, list_room);
    for (PlaneMemory& planes : planes_) planes.record_landing(commands_);
    submit();
    // After a failure the planes may hold anything, and are freed instead.
    for (PlaneMemory& planes : planes_) planes.release();
    for (StageMemory& stage : stages_) stage.release();
    for (auto& [input, copy] : saved_) blocks_.keep(std::move(copy));
  }

 private:
  void submit() {
    commands_.link();
    commands_.submit(device_);
    commands_.clear();
  }

  void save_inputs() {
    for (const SymbolId input : deferred_.lowered->changed_inputs) {
      const backend::Range& range = launch_.bindings[input].range;
      const Block& copy = saved_.emplace_back(range, blocks_.take(range.bytes, false)).second;
      commands_.commands.emplace_back(backend::Copy{copy.range(0, range.bytes), range});
    }
  }

  /// At once, since there may be no memory for another attempt.
  void restore_inputs() {
    for (const auto& [input, copy] : saved_)
      commands_.commands.emplace_back(backend::Copy{input, copy.range(0, input.bytes)});
    submit();
  }

  void record_attempt() {
    Call& call = commands_.call;
    call.bindings.assign(launch_.bindings.begin(), launch_.bindings.end());
    call.groups = launch_.groups;
    for (PlaneMemory& planes : planes_) planes.prepare(commands_);
    for (StageMemory& stage : stages_) stage.prepare(commands_);
    commands_.add_launch(*deferred_.main);
  }

  bool attempt_succeeds() {
    for (PlaneMemory& planes : planes_) planes.record_report(commands_);
    for (StageMemory& stage : stages_) stage.record_report(commands_);
    submit();
    bool succeeds = true;
    for (PlaneMemory& planes : planes_) succeeds &= planes.had_enough();
    for (StageMemory& stage : stages_) succeeds &= stage.had_enough();
    if (succeeds) return true;
    for (PlaneMemory& planes : planes_) planes.discard();
    return false;
  }

  const DeferredKernel& deferred_;
  DeviceState& device_;
  CachedBlocks blocks_;
  const backend::Launch& launch_;
  std::vector<PlaneMemory> planes_;
  std::vector<StageMemory> stages_;
  std::vector<std::pair<backend::Range, Block>> saved_;
  Recording commands_;
};

}  // namespace

void run_deferred(const KernelState& kernel, const backend::Launch& launch, const ListRoom& list_room) {
  if (kernel.deferred->as_written) return run_as_written(kernel, launch, list_room);
  DeferredLaunch(kernel, launch).run(list_room);
}

}  // namespace lockstep::runtime
