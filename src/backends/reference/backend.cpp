#include "backends/reference/backend.h"

#include "backends/reference/interpreter.h"
#include "runtime/deferred_kernel.h"
#include "runtime/host_backend.h"
#include "runtime/write_turn.h"
#include "support/float_mode.h"
#include "support/host_memory.h"

namespace lockstep::reference {
namespace {

// The default budget grows with the data, so that an endless loop on a small input ends within seconds and
// honest work on a large one is not cut short.
constexpr u64 least_default_steps = u64{1} << 28;
constexpr u64 default_steps_per_byte = 256;

class Loaded : public backend::Executable {
 public:
  explicit Loaded(const Program& program) : code(program) {}

  // More than one, so that kernels which share work between workgroups really do.
  u32 resident_groups() const override { return 4; }
  bool keeps_grid_barriers(Extent /*groups*/) const override { return true; }

  Code code;
};

class Interpreter : public runtime::HostBackend, public runtime::RunsDeferredWrites {
 public:
  Interpreter(const DeviceOptions& options, std::function<void(const Job&)> run)
      : HostBackend(1), step_budget_(options.step_budget), run_(std::move(run)) {}

  const Traits& traits() const override { return traits_; }
  std::vector<std::byte> compile(const Program& /*program*/) override { return {}; }

  std::unique_ptr<backend::Executable> load(const Program& program,
                                            std::span<const std::byte> /*code*/) override {
    return std::make_unique<Loaded>(program);
  }

  runtime::AppendedBytes launch_as_written(const backend::Launch& launch) override {
    const DefaultFloatMode mode;
    runtime::AppendedBytes appended(launch.bindings.size());
    run(launch, &appended);
    return appended;
  }

 private:
  void launch(const backend::Launch& launch) override { run(launch, nullptr); }

  void run(const backend::Launch& launch, runtime::AppendedBytes* appended) {
    const Code& code = static_cast<const Loaded&>(*launch.executable).code;
    const runtime::WriteTurn turn(code.program, launch);
    std::vector<Bound> parameters;
    u64 default_steps = least_default_steps;
    for (const backend::Binding& binding : launch.bindings) {
      if (code.program.parameters()[parameters.size()].is_zeroed()) zero(binding.range);
      parameters.push_back({pointer_to(binding.range), binding.value});
      default_steps += default_steps_per_byte * binding.range.bytes;
    }
    run_({code, parameters, launch.groups, step_budget_ != 0 ? step_budget_ : default_steps, appended});
  }

  Traits traits_{.name = "reference",
                 .description = "the interpreter that defines every result",
                 .driver = "Lockstep " LOCKSTEP_VERSION,
                 .kind = DeviceKind::Reference,
                 .memory_bytes = host_memory_bytes()};
  u64 step_budget_;
  std::function<void(const Job&)> run_;
};

}  // namespace

std::unique_ptr<backend::Backend> make_backend(const DeviceOptions& options) {
  return make_backend(options, [](const Job& job) { interpret(job); });
}

std::unique_ptr<backend::Backend> make_backend(const DeviceOptions& options,
                                               std::function<void(const Job&)> run) {
  return std::make_unique<Interpreter>(options, std::move(run));
}

}  // namespace lockstep::reference
