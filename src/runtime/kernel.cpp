#include <lockstep/repeat.h>

#include <algorithm>

#include "ir/signature.h"
#include "runtime/codes.h"
#include "runtime/deferred_launch.h"
#include "runtime/device_failure.h"
#include "runtime/growing_lists.h"
#include "runtime/host_vector.h"
#include "runtime/idle_memory.h"
#include "runtime/plan.h"
#include "runtime/recording.h"
#include "runtime/split_launch.h"
#include "runtime/workload.h"
#include "support/host_memory.h"

namespace lockstep {
namespace runtime {
namespace {

/// Nothing if the device cannot compile or load the program, or its split, which a run may need.
std::optional<Kernel> try_to_load(const Device& device, const KernelState& like) {
  try {
    Kernel kernel = load_kernel(Access::state(device), like.source, like.program);
    const KernelState& state = *Access::state(kernel);
    if (like.program.has_grid_barrier()) (state.deferred ? *state.deferred->main : state).step();
    return kernel;
  } catch (const Error& error) {
    if (!is_device_failure(error)) throw;
    return std::nullopt;
  }
}

/// One `Kernel::run`, in a recording that it borrows from the kernel.
class Run {
 public:
  Run(const std::shared_ptr<const KernelState>& kernel, std::span<const Argument> arguments,
      const Launcher* launcher = nullptr)
      : kernel_(kernel), device_(*kernel->device), arguments_(arguments), launcher_(launcher) {
    for (std::atomic<Recording*>& spare : kernel->spare_recordings) {
      if (!recording_) recording_.reset(spare.exchange(nullptr));
    }
    if (!recording_) recording_ = std::make_unique<Recording>();
    recording_->clear();
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// After a failure the recording is freed instead, with the memory that it had borrowed.
  Results finish() {
    Results results = perform();
    // The back end can keep large blocks as cheaply, and gives them up when memory is short or on request.
    constexpr u64 most_kept_bytes = u64{16} << 20;
    if (borrowed_bytes_ > most_kept_bytes && dynamic_cast<KeepsIdleMemory*>(device_.backend.get()) != nullptr)
      recording_->blocks = {};
    for (std::atomic<Recording*>& spare : kernel_->spare_recordings) {
      Recording* vacant = nullptr;
      if (!spare.compare_exchange_strong(vacant, recording_.get())) continue;
      std::ignore = recording_.release();
      break;
    }
    return results;
  }

 private:
  Results perform() {
    const Program& program = kernel_->program;
    Call& call = recording_->call;
    call.match(program, arguments_, kernel_->resident_groups);
    call.bind(program, device_);
    if (device_.offload && launcher_ == nullptr) {
      if (std::optional<Results> results = run_elsewhere()) return std::move(*results);
    }
    require_host_memory(new_host_bytes());

    Results results = Access::results(kernel_);
    recording_->reads.clear();
    for (u32 i = 0; i < program.parameters().size(); ++i) {
      if (program.parameters()[i].is_buffer() && call.buffer(i) == nullptr) provide(i, results);
    }
    if (kernel_->plan != nullptr) {
      run_planned_launches(results);
      return results;
    }
    if (launcher_ != nullptr) {
      run_through_launcher();
      recording_->add_log_read(program);
    } else {
      recording_->add_launch(*kernel_);
    }
    recording_->commands.insert(recording_->commands.end(), recording_->reads.begin(),
                                recording_->reads.end());
    recording_->link();
    if (Signature::of(program).lists.empty()) {
      recording_->submit(device_);
    } else {
      GrowingLists lists(*kernel_, call, results);
      recording_->submit(device_,
                         [&](SymbolId list, u64 elements) { return lists.make_room(list, elements); });
      lists.finish();
    }
    return results;
  }

  /// The memory of each buffer parameter, resident or not, as a buffer that other launches can take.
  std::vector<AnyBuffer> bound_buffers(std::span<const Symbol> parameters) const {
    const Call& call = recording_->call;
    const auto borrowed = std::make_shared<const BlockPool>(recording_->blocks);
    std::vector<AnyBuffer> buffers(parameters.size());
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (!parameters[i].is_buffer()) continue;
      const auto& [range, value] = call.bindings[i];
      const AnyBuffer* resident = i < call.values.size() ? call.buffer(i) : nullptr;
      buffers[i] = resident != nullptr ? resident->slice(0, value)
                                       : Access::buffer({kernel_->device, borrowed, range.memory},
                                                        parameters[i].type, range.offset, value);
    }
    return buffers;
  }

  /// Runs the commands so far, the plan, and the reads of the results.
  void run_planned_launches(Results& results) {
    const auto is_grid = [](const Argument& given) { return std::holds_alternative<Grid>(given.value()); };
    if (std::ranges::any_of(arguments_, is_grid)) {
      throw Error(codes::surplus_argument, "a kernel from Python takes no grid",
                  "leave the grid out: the kernel's parallel loops give the sizes of its launches.");
    }
    std::vector<backend::Command>& commands = recording_->commands;
    if (!commands.empty()) device_.submit(commands);
    const Call& call = recording_->call;
    std::vector<AnyBuffer> buffers = bound_buffers(visible_parameters(kernel_->program));
    run_plan(*kernel_, call, buffers);

    commands.assign(recording_->reads.begin(), recording_->reads.end());
    for (const SymbolId list : Signature::of(kernel_->program).lists) {
      if (call.buffer(list) != nullptr) {
        Access::add_list(results, list, buffers[list]);
        continue;
      }
      const std::span<std::byte> room =
          add_host_list(results, kernel_->program, list, buffers[list].size(), {});
      commands.emplace_back(backend::Read{room.data(), Access::range(buffers[list])});
    }
    if (!commands.empty()) device_.submit(commands);
  }

  /// Runs the commands so far, and then the steps.
  void run_through_launcher() {
    const lower::GridSplit& split = kernel_->split();
    prepare_split(*recording_, *kernel_);
    device_.submit(recording_->commands);
    recording_->commands.clear();

    const Call& call = recording_->call;
    const std::span<const Symbol> parameters = split.step.parameters();
    const std::vector<AnyBuffer> buffers = bound_buffers(parameters);
    std::vector<Argument> arguments;
    arguments.reserve(parameters.size() + 1);
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      arguments.push_back(parameters[i].is_buffer() ? Argument(buffers[i])
                                                    : Scalar{parameters[i].type, call.bindings[i].value});
    }
    arguments.emplace_back(Grid{call.groups.x, call.groups.y, call.groups.z});

    u32 stops = 0;
    const backend::Command read = read_stops(stops, call.bindings);
    for (u32 number = 0; stops == number; number = next_launch_number(number)) {
      arguments[parameters.size() - 1] = number;
      (*launcher_)({split.step, arguments, call.groups, number});
      device_.submit({&read, 1});
    }
  }

  /// The results that the run returns.
  u64 new_host_bytes() const {
    const Call& call = recording_->call;
    u64 bytes = 0;
    for (std::size_t i = 0; i < call.bindings.size(); ++i) {
      const bool has_storage = call.buffer(i) != nullptr || call.get<WritableHostSpan>(i) != nullptr;
      if (kernel_->program.parameters()[i].is_result() && !has_storage) bytes += call.bindings[i].range.bytes;
    }
    return bytes;
  }

  /// Finds memory for a buffer parameter that is not resident. The CPU works on the host's arrays where they
  /// are.
  void provide(u32 index, Results& results) {
    const Symbol& parameter = kernel_->program.parameters()[index];
    Call& call = recording_->call;
    backend::Binding& binding = call.bindings[index];
    const bool in_place = device_.shares_host_memory && parameter.kind != SymbolKind::Scratch;
    // A list's old elements are only read. Its result is made when its length is known.
    const bool is_result = parameter.is_result() && !Signature::of(kernel_->program).is_list(index);
    std::span<const std::byte> input;
    std::span<std::byte> output;
    if (const auto* array = call.get<HostSpan>(index)) input = array->bytes;
    if (const auto* storage = call.get<WritableHostSpan>(index)) {
      output = storage->bytes;
      if (parameter.is_input()) input = output;
    } else if (is_result) {
      HostVector made = make_host_vector(parameter.type, binding.value, in_place ? input : input.first(0));
      output = made.bytes;
      Access::add_result(results, index, std::move(made.vector), call.shape_of(index));
    }

    if (binding.range.bytes == 0) return;
    if (in_place) {
      binding.range.memory = device_.address_space;
      binding.range.offset = reinterpret_cast<u64>(is_result ? output.data() : input.data());
      return;
    }
    binding.range = recording_->blocks.borrow(device_, binding.range.bytes);
    borrowed_bytes_ += binding.range.bytes;
    if (parameter.is_input()) recording_->commands.emplace_back(backend::Upload{binding.range, input.data()});
    if (is_result) recording_->reads.push_back({output.data(), binding.range});
  }

  /// Nothing if the run should stay on this device, or if the other one cannot take it.
  std::optional<Results> run_elsewhere() {
    const Call& call = recording_->call;
    for (std::size_t i = 0; i < call.values.size(); ++i) {
      if (call.buffer(i) != nullptr) return std::nullopt;
    }
    const Workload work = estimate(kernel_->program, call, recording_->known_values);
    const std::optional<Device> other =
        device_.offload->faster_device(work, kernel_->offloaded.find() != nullptr);
    if (!other) return std::nullopt;
    const std::optional<Kernel>& kernel =
        kernel_->offloaded.get([&] { return try_to_load(*other, *kernel_); });
    if (!kernel) return std::nullopt;
    try {
      return kernel->run(arguments_);
    } catch (const Error& error) {
      const bool can_start_again = is_refusal(error) || (is_device_failure(error) && !changes_an_input());
      if (!can_start_again) throw;
      return std::nullopt;
    }
  }

  bool changes_an_input() const {
    const std::span<const Symbol> parameters = kernel_->program.parameters();
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (parameters[i].is_input() && recording_->call.get<WritableHostSpan>(i) != nullptr) return true;
    }
    return false;
  }

  const std::shared_ptr<const KernelState>& kernel_;
  DeviceState& device_;
  std::span<const Argument> arguments_;
  const Launcher* launcher_;
  std::unique_ptr<Recording> recording_;
  u64 borrowed_bytes_ = 0;
};

}  // namespace
}  // namespace runtime

const Program& Kernel::program() const { return state_->program; }

Device Kernel::device() const { return runtime::Access::device(state_->device); }

Results Kernel::run(std::span<const Argument> arguments) const {
  return runtime::Run(state_, arguments).finish();
}

Results run_split(const Kernel& kernel, std::span<const Argument> arguments, const Launcher& launcher) {
  if (!launcher)
    throw Error(codes::no_launcher, "the launcher is null", "pass a function that runs one launch.");
  const runtime::KernelState& state = *runtime::Access::state(kernel);
  if (state.deferred || state.plan != nullptr) {
    throw Error(codes::unsupported_by_device,
                "a kernel that accumulates, appends or comes from Python cannot go through a launcher",
                "use `Kernel::run`, which splits it where the device needs that.");
  }
  return runtime::Run(runtime::Access::state(kernel), arguments, &launcher).finish();
}

LaunchShape Kernel::shape(std::span<const Argument> arguments) const {
  thread_local runtime::Call call;  // Python asks before each run, and a new one would allocate.
  call.match(program(), arguments, state_->resident_groups);
  call.bind(program(), *state_->device);
  LaunchShape shape{{}, call.groups};
  const std::span<const Symbol> parameters = program().parameters();
  shape.lengths.resize(parameters.size());
  if (!Signature::of(program()).arrays.empty()) shape.shapes.resize(parameters.size());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].is_buffer()) continue;
    shape.lengths[i] = call.bindings[i].value;
    if (!shape.shapes.empty()) shape.shapes[i] = call.shape_of(i);
  }
  return shape;
}

}  // namespace lockstep
