#include "backends/vulkan/runner.h"

#include "ir/size.h"
#include "runtime/device_failure.h"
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

Runner::Runner(Gpu gpu, const DeviceOptions& options)
    : traits_(gpu.traits),
      context_(std::move(gpu)),
      layout_(context_),
      allocator_(context_),
      executor_(context_, layout_, options.threads),
      no_tables_(upload(pack_tables({}).bytes)) {}

std::vector<std::byte> Runner::compile(const Program& /*program*/) {
  throw InternalError("this library has no compiler");
}

std::vector<std::byte> Runner::assemble(const Program& program, const Code& code) const {
  return vulkan::assemble(context_, layout_, program, code);
}

const Profile& Runner::profile_for_bundles(const runtime::FindHelper& helper) {
  return profile_for_bundles_.get([&] {
    return with_findings(context_.gpu.profile, probe([&](std::string_view name, const ProbeInputs& inputs) {
                           const runtime::BundledCode found = helper(std::string(name));
                           return run_probe(found.program, unpacked<Code>(found.bytes), inputs);
                         }));
  });
}

std::unique_ptr<backend::Executable> Runner::load_bundled(const runtime::BundledCode& code,
                                                          const runtime::FindHelper& helper) {
  instance();  // Throws in a forked child, here and below.
  if (code.program.has_grid_barrier()) return load(code.program, {});
  const Profile& device = profile_for_bundles(helper);
  const auto versions = unpacked<std::vector<Code>>(code.bytes);
  for (const Code& version : versions) {
    try {
      if (suits(version.profile, device)) return load(code.program, assemble(code.program, version));
    } catch (const Error& error) {
      // The last version also avoids what NVIDIA's compiler fails on.
      if (&version == &versions.back() || !runtime::is_device_failure(error)) throw;
    }
  }
  throw InternalError("no shader of the bundle suits the device");
}

std::unique_ptr<backend::Executable> Runner::load(const Program& program, std::span<const std::byte> code) {
  instance();
  if (program.has_grid_barrier()) return std::make_unique<AlwaysSplit>(busy_groups(context_.gpu, program));
  const Tables tables = pack_tables(program.data());
  return std::make_unique<Pipeline>(
      context_, layout_, program, code,
      tables.bytes.size() == Tables::zero_bytes ? no_tables_ : upload(tables.bytes));
}

std::unique_ptr<backend::Memory> Runner::allocate(u64 bytes) {
  return std::make_unique<DeviceMemory>(allocator_, bytes);
}

void Runner::submit(std::span<const backend::Command> commands, backend::Receipt& receipt) {
  if (runtime::SubmissionQueue* queue = queue_.find()) queue->wait_for_all();
  run(commands, &receipt);
}

std::unique_ptr<backend::Pending> Runner::start(std::span<const backend::Command> commands,
                                                backend::Receipt& receipt) {
  instance();
  return queue_.get().start([this, commands, &receipt] { run(commands, &receipt); });
}

void Runner::run(std::span<const backend::Command> commands, backend::Receipt* receipt) {
  instance();
  const DefaultFloatMode for_the_drivers_threads;
  const std::lock_guard lock(executor_lock_);
  executor_.run(commands, receipt);
}

std::shared_ptr<DeviceMemory> Runner::upload(std::span<const std::byte> bytes) {
  auto memory = std::make_shared<DeviceMemory>(allocator_, bytes.size());
  const backend::Command command = backend::Upload{{memory.get(), 0, bytes.size()}, bytes.data()};
  run({&command, 1});
  return memory;
}

std::vector<std::byte> Runner::run_probe(const Program& program, const Code& code,
                                         const ProbeInputs& inputs) {
  const auto executable = load(program, assemble(program, code));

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
