#include "backends/vulkan/vulkan_backend.h"

#include <cstring>

#include "ir/size.h"
#include "runtime/codes.h"
#include "runtime/kernel_cache.h"
#include "support/files.h"
#include "support/float_mode.h"

namespace lockstep::vulkan {
namespace {

/// Vulkan promises no progress between workgroups, so the runtime launches such a program's split instead.
class AlwaysSplit final : public backend::Executable {
 public:
  explicit AlwaysSplit(u32 groups) : groups_(groups) {}

  u32 resident_groups() const override { return groups_; }
  bool keeps_grid_barriers(Extent /*groups*/) const override { return false; }

 private:
  u32 groups_;
};

}  // namespace

VulkanBackend::VulkanBackend(Gpu gpu, const DeviceOptions& options)
    : context_(std::move(gpu)),
      traits_(context_.gpu.traits),
      profile_(context_.gpu.profile),
      layout_(context_),
      allocator_(context_),
      executor_(context_, layout_, options.threads),
      no_tables_(upload(pack_tables({}).bytes)) {
  const Findings found = findings(options);
  profile_.floats = found.floats;
  profile_.cuts_loops = found.cuts_loops;
  profile_.folds_zeros = found.folds_zeros;
  traits_.target += " " + to_hex(std::as_bytes(std::span(&found, 1)));
}

Findings VulkanBackend::findings(const DeviceOptions& options) {
  const auto run_probes = [&] { return probe(std::bind_front(&VulkanBackend::run_probe, this)); };
  // A software driver's flaws depend on the processor and on its own settings, and its name shows neither.
  if (!profile_.is_hardware) return run_probes();
  const Digest key = digest_of({bytes_of(build_id()), bytes_of(traits_.target)});
  const std::vector<std::byte> saved = runtime::KernelCache(options).remember(key, [&] {
    const Findings found = run_probes();
    const std::span bytes = std::as_bytes(std::span(&found, 1));
    return std::vector(bytes.begin(), bytes.end());
  });
  Findings found;
  std::memcpy(static_cast<void*>(&found), saved.data(), sizeof found);
  return found;
}

void VulkanBackend::assume(const Profile& profile) {
  profile_ = profile;
  traits_.target.clear();
}

std::vector<std::byte> VulkanBackend::compile(const Program& program) {
  instance();  // Throws in a forked child, here and below.
  if (program.has_grid_barrier()) return {};
  try {
    return assemble(context_, layout_, program, emit_spirv(program, profile_));
  } catch (const Error& error) {
    if (error.code() != codes::device_failed.id) throw;
  }
  // NVIDIA 580 fails on a three-way comparison, and finds one in more spellings than can be foreseen.
  Profile cautious = profile_;
  cautious.hides_comparisons = true;
  return assemble(context_, layout_, program, emit_spirv(program, cautious));
}

std::unique_ptr<backend::Executable> VulkanBackend::load(const Program& program,
                                                         std::span<const std::byte> code) {
  instance();
  if (program.has_grid_barrier()) return std::make_unique<AlwaysSplit>(busy_groups(context_.gpu, program));
  const Tables tables = pack_tables(program.data());
  return std::make_unique<Pipeline>(
      context_, layout_, program, code,
      tables.bytes.size() == Tables::zero_bytes ? no_tables_ : upload(tables.bytes));
}

std::unique_ptr<backend::Memory> VulkanBackend::allocate(u64 bytes) {
  return std::make_unique<DeviceMemory>(allocator_, bytes);
}

void VulkanBackend::submit(std::span<const backend::Command> commands, backend::Receipt& receipt) {
  if (runtime::SubmissionQueue* queue = queue_.find()) queue->wait_for_all();
  run(commands, &receipt);
}

std::unique_ptr<backend::Pending> VulkanBackend::start(std::span<const backend::Command> commands,
                                                       backend::Receipt& receipt) {
  instance();
  return queue_.get().start([this, commands, &receipt] { run(commands, &receipt); });
}

void VulkanBackend::run(std::span<const backend::Command> commands, backend::Receipt* receipt) {
  instance();
  const DefaultFloatMode for_the_drivers_threads;
  const std::lock_guard lock(executor_lock_);
  executor_.run(commands, receipt);
}

std::shared_ptr<DeviceMemory> VulkanBackend::upload(std::span<const std::byte> bytes) {
  auto memory = std::make_shared<DeviceMemory>(allocator_, bytes.size());
  const backend::Command command = backend::Upload{{memory.get(), 0, bytes.size()}, bytes.data()};
  run({&command, 1});
  return memory;
}

std::vector<std::byte> VulkanBackend::run_probe(const Program& program,
                                                const std::vector<std::vector<std::byte>>& inputs) {
  Profile flawless = profile_;
  flawless.floats.f32 = flawless.floats.f64 = lower::no_flaws;
  flawless.cuts_loops = false;
  flawless.folds_zeros = false;
  flawless.is_hardware = false;
  const auto executable = load(program, assemble(context_, layout_, program, emit_spirv(program, flawless)));

  const u32 element_bytes = size_of(program.parameters().back().type);
  std::vector<std::shared_ptr<DeviceMemory>> buffers;
  std::vector<backend::Binding> bindings;
  const auto bind = [&](std::span<const std::byte> bytes) {
    buffers.push_back(upload(bytes));
    bindings.push_back({{buffers.back().get(), 0, bytes.size()}, bytes.size() / element_bytes});
  };
  for (const std::vector<std::byte>& input : inputs) bind(input);
  std::vector<std::byte> result(u64{buffer_length(program, bindings.size(), bindings)} * element_bytes);
  bind(result);
  const std::array<backend::Command, 2> commands = {
      backend::Launch{executable.get(), bindings, default_grid(program, bindings, 1)},
      backend::Read{result.data(), bindings.back().range}};
  run(commands);
  return result;
}

}  // namespace lockstep::vulkan
