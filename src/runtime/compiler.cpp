// All of the runtime that needs the compiler, which `Lockstep::runtime` leaves out.
#include "runtime/default_launch.h"
#include "runtime/forced_split.h"
#include "runtime/state.h"
#include "text/embedded_program.h"
#include "text/expression_printer.h"

namespace lockstep {
namespace runtime {
namespace {

class Compiler final : public CodeSource {
 public:
  std::unique_ptr<backend::Executable> load(DeviceState& device, const Program& program) const override {
    return device.backend->load(program, device.kernels.code_for(program, *device.backend));
  }

  lower::GridSplit split(const Program& program) const override {
    return lower::split_at_grid_barriers(program);
  }

  lower::DeferredWrites lower_deferred_writes(const Program& program,
                                              lower::Spreading spreading) const override {
    return lower::lower_deferred_writes(program, spreading);
  }

  Program helper(const Helper& which) const override {
    if (const auto* const landing = std::get_if<Helper::Landing>(&which.kind))
      return lower::landing_kernel(landing->channel, landing->lanes);
    if (std::holds_alternative<Helper::OfLists>(which.kind)) return lower::list_kernel(which.name());
    return embedded_program("runtime/fixpoint.lk", which.name());
  }
};

}  // namespace

std::shared_ptr<const CodeSource> compiler() { return std::make_shared<const Compiler>(); }

std::optional<std::string> size_text(const ProgramData& program, const SizeExpression& size) {
  return text::ExpressionPrinter::size(size, text::PrintedNames(program));
}

Kernel load_split(const Device& device, const Program& program) {
  return Access::kernel(
      std::make_shared<const KernelState>(Access::state(device), compiler(), program, true));
}

}  // namespace runtime

Kernel Device::load(const Program& program) const {
  return runtime::load_kernel(state_, runtime::compiler(), program);
}

}  // namespace lockstep
