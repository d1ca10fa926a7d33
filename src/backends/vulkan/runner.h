// The half of the back end that runs code, and needs no compiler.
#pragma once

#include "backends/vulkan/executor.h"
#include "backends/vulkan/probes.h"
#include "runtime/bundled_code.h"
#include "runtime/idle_memory.h"
#include "runtime/lazy.h"
#include "runtime/submission_queue.h"
#include "runtime/turn_lock.h"

namespace lockstep::vulkan {

/// Throws `Error` if this device is absent, or lacks what every kernel needs.
Gpu usable_gpu(u32 index);

class Runner : public backend::Backend, public runtime::KeepsIdleMemory, public runtime::RunsBundledCode {
 public:
  Runner(Gpu gpu, const DeviceOptions& options);

  const Traits& traits() const override { return traits_; }
  std::vector<std::byte> compile(const Program& program) override;
  std::unique_ptr<backend::Executable> load(const Program& program, std::span<const std::byte> code) override;
  std::unique_ptr<backend::Memory> allocate(u64 bytes) override;
  void submit(std::span<const backend::Command> commands, backend::Receipt& receipt) override;
  std::unique_ptr<backend::Pending> start(std::span<const backend::Command> commands,
                                          backend::Receipt& receipt) override;
  void release_idle_memory() override { allocator_.release_idle_slabs(); }

  u32 preference_for(std::string_view target) const override { return target == own_target() ? 1 : 0; }
  std::string own_target() const override { return "vulkan"; }
  std::unique_ptr<backend::Executable> load_bundled(const runtime::BundledCode& code,
                                                    const runtime::FindHelper& helper) override;

  Context& context() { return context_; }
  /// What the checks find with a bundle's probes. Those ask for no float mode, like all code in a bundle.
  const Profile& profile_for_bundles(const runtime::FindHelper& helper);

 protected:
  std::vector<std::byte> assemble(const Program& program, const Code& code) const;
  std::vector<std::byte> run_probe(const Program& program, const Code& code, const ProbeInputs& inputs);

  Traits traits_;

 private:
  void run(std::span<const backend::Command> commands, backend::Receipt* receipt = nullptr);
  std::shared_ptr<DeviceMemory> upload(std::span<const std::byte> bytes);

  Context context_;
  runtime::Lazy<Profile> profile_for_bundles_;
  Layout layout_;
  Allocator allocator_;
  runtime::TurnLock executor_lock_;
  Executor executor_;
  std::shared_ptr<const DeviceMemory> no_tables_;
  PerProcess<runtime::SubmissionQueue> queue_;
};

}  // namespace lockstep::vulkan
