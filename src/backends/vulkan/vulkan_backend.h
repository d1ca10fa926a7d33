// The back end itself. Tests use it to see what the checks found, and to take a device for less than it is.
#pragma once

#include "backends/vulkan/executor.h"
#include "backends/vulkan/probes.h"
#include "runtime/idle_memory.h"
#include "runtime/submission_queue.h"
#include "runtime/turn_lock.h"

namespace lockstep::vulkan {

class VulkanBackend final : public backend::Backend, public runtime::KeepsIdleMemory {
 public:
  VulkanBackend(Gpu gpu, const DeviceOptions& options);

  const Traits& traits() const override { return traits_; }
  std::vector<std::byte> compile(const Program& program) override;
  std::unique_ptr<backend::Executable> load(const Program& program, std::span<const std::byte> code) override;
  std::unique_ptr<backend::Memory> allocate(u64 bytes) override;
  void submit(std::span<const backend::Command> commands, backend::Receipt& receipt) override;
  std::unique_ptr<backend::Pending> start(std::span<const backend::Command> commands,
                                          backend::Receipt& receipt) override;
  void release_idle_memory() override { allocator_.release_idle_slabs(); }

  Context& context() { return context_; }
  const Profile& profile() const { return profile_; }
  /// Compiles for this profile from now on, without the kernel cache.
  void assume(const Profile& profile);

 private:
  Findings findings(const DeviceOptions& options);
  void run(std::span<const backend::Command> commands, backend::Receipt* receipt = nullptr);
  std::shared_ptr<DeviceMemory> upload(std::span<const std::byte> bytes);
  std::vector<std::byte> run_probe(const Program& program, const std::vector<std::vector<std::byte>>& inputs);

  Context context_;
  Traits traits_;
  Profile profile_;
  Layout layout_;
  Allocator allocator_;
  runtime::TurnLock executor_lock_;
  Executor executor_;
  std::shared_ptr<const DeviceMemory> no_tables_;
  PerProcess<runtime::SubmissionQueue> queue_;
};

}  // namespace lockstep::vulkan
