#include "backends/cpu/backend.h"

#include <llvm/Config/llvm-config.h>

#include "backends/cpu/emit.h"
#include "backends/cpu/executable.h"
#include "backends/cpu/linker.h"
#include "backends/cpu/processor.h"
#include "backends/cpu/runner.h"
#include "ir/signature.h"
#include "lower/workgroups.h"

namespace lockstep::cpu {
namespace {

Code linked_code(const Program& program, const codegen::Processor& processor, u32 short_row = 0) {
  const ObjectCode object = emit_object(program, processor, short_row);
  return {object.facts, link(object.object_file)};
}

/// Only in an index space do the invocations past the end of a row surely do nothing.
bool may_have_short_rows(const Program& program) {
  return Signature::of(program).has_index_space && !program.uses(Op::Lane) &&
         lower::ignores_its_workgroup(program.data());
}

class CpuBackend final : public Runner {
 public:
  CpuBackend(const codegen::Processor& processor, const DeviceOptions& options)
      : Runner(options), processor_(processor) {
    traits_.description = processor.name + ", " + std::to_string(pool().size()) + " threads, vectors of " +
                          std::to_string(32 * vector_unit_of(processor).lanes) + " bits";
    traits_.driver = "LLVM " LLVM_VERSION_STRING;
    traits_.target =
        traits_.driver + " " + processor.triple + " " + processor.name + " " + processor.features;
  }

  std::vector<std::byte> compile(const Program& program) override { return code_for(program, processor_); }

  std::unique_ptr<backend::Executable> load(const Program& program,
                                            std::span<const std::byte> code) override {
    ShortRows::Compile compile_version;
    if (may_have_short_rows(program))
      compile_version = [this, program](u32 room) { return linked_code(program, processor_, room); };
    return std::make_unique<Executable>(program, unpacked<Code>(code), pool().size(), compile_version);
  }

 private:
  codegen::Processor processor_;
};

}  // namespace

std::vector<std::byte> code_for(const Program& program, const codegen::Processor& processor) {
  Code code = linked_code(program, processor);
  code.written_prefixes = lower::WrittenPrefixes(program);
  return packed(code);
}

std::unique_ptr<backend::Backend> make_backend(const DeviceOptions& options) {
  return make_backend_for(host_processor(), options);
}

std::unique_ptr<backend::Backend> make_backend_for(const codegen::Processor& processor,
                                                   const DeviceOptions& options) {
  return std::make_unique<CpuBackend>(processor, options);
}

}  // namespace lockstep::cpu
