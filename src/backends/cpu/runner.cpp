#include "backends/cpu/runner.h"

#include "backends/cpu/executable.h"
#include "backends/cpu/levels.h"
#include "runtime/write_turn.h"
#include "support/host_memory.h"

namespace lockstep::cpu {

Runner::Runner(const DeviceOptions& options)
    : HostBackend(options.threads),
      traits_{
          .name = "cpu",
          .description = std::string(host_level().name) + ", " + std::to_string(pool().size()) + " threads",
          .kind = DeviceKind::Cpu,
          .compute_units = pool().size(),
          .memory_bytes = host_memory_bytes()} {}

std::vector<std::byte> Runner::compile(const Program& /*program*/) {
  throw InternalError("this library has no compiler");
}

std::unique_ptr<backend::Executable> Runner::load(const Program& program, std::span<const std::byte> code) {
  return std::make_unique<Executable>(program, unpacked<Code>(code), pool().size());
}

u32 Runner::preference_for(std::string_view target) const {
  const Level& host = host_level();
  for (u32 i = 0; i < levels.size() && &levels[i] <= &host; ++i) {
    if (levels[i].name == target && levels[i].family == host.family) return i + 1;
  }
  return 0;
}

std::string Runner::own_target() const { return std::string(host_level().family); }

std::unique_ptr<backend::Executable> Runner::load_bundled(const runtime::BundledCode& code,
                                                          const runtime::FindHelper& /*helper*/) {
  return Runner::load(code.program, code.bytes);
}

void Runner::launch(const backend::Launch& launch) {
  const auto& kernel = static_cast<const Executable&>(*launch.executable);
  const runtime::WriteTurn turn(kernel.program(), launch);
  const auto parameters = kernel.program().parameters();
  for (u32 id = 0; id < parameters.size(); ++id) {
    if (parameters[id].is_zeroed()) zero(kernel.written_prefixes().to_zero(id, launch));
  }
  kernel.run(launch, pool());
}

}  // namespace lockstep::cpu
