#include "backends/cpu/backend.h"

#include <llvm/Config/llvm-config.h>

#include <cstring>

#include "backends/cpu/emit.h"
#include "backends/cpu/executable.h"
#include "backends/cpu/processor.h"
#include "runtime/deferred_kernel.h"
#include "runtime/host_backend.h"
#include "runtime/write_turn.h"
#include "support/host_memory.h"

namespace lockstep::cpu {
namespace {

// Its code is the `CodeFacts`, an object file, and the `WrittenPrefixes`.
class CpuBackend final : public runtime::HostBackend, public runtime::HasSumQueues {
 public:
  CpuBackend(const codegen::Processor& processor, const DeviceOptions& options)
      : HostBackend(options.threads),
        processor_(processor),
        traits_{.name = "cpu",
                .description = processor.name + ", " + std::to_string(pool().size()) +
                               " threads, vectors of " +
                               std::to_string(32 * vector_unit_of(processor).lanes) + " bits",
                .driver = "LLVM " LLVM_VERSION_STRING,
                .target = "LLVM " LLVM_VERSION_STRING " " + processor.triple + " " + processor.name + " " +
                          processor.features,
                .kind = DeviceKind::Cpu,
                .compute_units = pool().size(),
                .memory_bytes = host_memory_bytes()} {}

  const Traits& traits() const override { return traits_; }

  std::vector<std::byte> compile(const Program& program) override {
    const ObjectCode object = emit_object(program, processor_);
    std::vector<std::byte> code(sizeof(CodeFacts) + object.object_file.size());
    std::memcpy(code.data(), &object.facts, sizeof(CodeFacts));
    std::memcpy(code.data() + sizeof(CodeFacts), object.object_file.data(), object.object_file.size());
    lower::WrittenPrefixes(program).append_to(code);
    return code;
  }

  std::unique_ptr<backend::Executable> load(const Program& program,
                                            std::span<const std::byte> code) override {
    lower::WrittenPrefixes prefixes = lower::WrittenPrefixes::take_from(code);
    CodeFacts facts;
    std::memcpy(&facts, code.data(), sizeof facts);
    return std::make_unique<Executable>(program, facts, code.subspan(sizeof facts), std::move(prefixes),
                                        pool().size(), processor_);
  }

 private:
  void launch(const backend::Launch& launch) override {
    const auto& kernel = static_cast<const Executable&>(*launch.executable);
    const runtime::WriteTurn turn(kernel.program(), launch);
    const auto parameters = kernel.program().parameters();
    for (u32 id = 0; id < parameters.size(); ++id) {
      if (parameters[id].is_zeroed()) zero(kernel.written_prefixes().to_zero(id, launch));
    }
    kernel.run(launch, pool());
  }

  codegen::Processor processor_;
  Traits traits_;
};

}  // namespace

std::unique_ptr<backend::Backend> make_backend(const DeviceOptions& options) {
  return make_backend_for(host_processor(), options);
}

std::unique_ptr<backend::Backend> make_backend_for(const codegen::Processor& processor,
                                                   const DeviceOptions& options) {
  return std::make_unique<CpuBackend>(processor, options);
}

}  // namespace lockstep::cpu
