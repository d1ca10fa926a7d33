#include "runtime/launch_queue.h"

#include "ir/reports.h"
#include "ir/signature.h"
#include "runtime/plane_memory.h"

namespace lockstep::runtime {
namespace {

/// To spare itself a wait, a launch may take up to this part of the device's memory for each target's planes.
constexpr u64 parts_of_memory = 64;

Obstacle find_obstacle(const KernelState& kernel, const Call& call) {
  const Signature& signature = Signature::of(kernel.program);
  if (!signature.lists.empty()) return Obstacle::Appends;
  if (signature.log && call.bindings[*signature.log].value > log_layout::first_line) return Obstacle::Prints;
  if ((kernel.deferred ? *kernel.deferred->main : kernel).splits(call.groups)) return Obstacle::Splits;
  const std::span<const Symbol> parameters = kernel.program.parameters();
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].is_buffer() && parameters[i].kind != SymbolKind::Scratch && call.buffer(i) == nullptr)
      return Obstacle::HostMemory;
  }
  return Obstacle::None;
}

std::vector<PlaneMemory> plan_planes(const KernelState& kernel, const Call& call, LaunchQueue& queue) {
  const u64 most_bytes = queue.is_capturing()
                             ? ~u64{0}
                             : std::max(kernel.device->backend->traits().memory_bytes / parts_of_memory,
                                        PlaneMemory::most_bytes_for_all_planes);
  std::vector<PlaneMemory> planes;
  planes.reserve(kernel.deferred->channels.size());
  for (std::size_t i = 0; i < kernel.deferred->channels.size(); ++i)
    planes.emplace_back(kernel, i, backend::Launch{nullptr, call.bindings, call.groups}, queue, most_bytes);
  return planes;
}

void queue_accumulation(const KernelState& kernel, Recording& recording, std::span<PlaneMemory> planes,
                        LaunchQueue& queue, const LaunchContext& context) {
  recording.clear();
  for (PlaneMemory& channel : planes) channel.prepare(recording);
  recording.add_single_launch(*kernel.deferred->main->executable);
  const std::size_t first_landing = recording.commands.size();
  for (PlaneMemory& channel : planes) channel.record_landing(recording);
  recording.link();
  queue.add(std::span(recording.commands).first(first_landing), context);
  // The planes must be zeros again whatever happens, since later launches have them already.
  queue.add_cleanup(std::span(recording.commands).subspan(first_landing));
  for (PlaneMemory& channel : planes) channel.release();
}

}  // namespace

Obstacle queue_launch(const Kernel& handle, std::span<const Argument> arguments, LaunchQueue& queue,
                      const LaunchContext& context) {
  // A signal handler may come here amid a launch, and then finds no spare one.
  thread_local std::unique_ptr<Recording> spare;
  std::unique_ptr<Recording> recording = spare ? std::move(spare) : std::make_unique<Recording>();
  const KernelState& kernel = *Access::state(handle);
  Call& call = recording->call;
  call.match(kernel.program, arguments, kernel.resident_groups);
  call.bind(kernel.program, *kernel.device);
  if (const Obstacle obstacle = find_obstacle(kernel, call); obstacle != Obstacle::None) return obstacle;
  std::vector<PlaneMemory> planes;
  if (kernel.deferred) planes = plan_planes(kernel, call, queue);
  if (std::ranges::any_of(planes, &PlaneMemory::may_run_short)) return Obstacle::MayNeedMemory;

  const bool is_capturing = queue.is_capturing();
  if (is_capturing) queue.hold(Access::state(handle));
  std::vector<Block> scratch;
  const std::span<const Symbol> parameters = visible_parameters(kernel.program);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    backend::Range& range = call.bindings[i].range;
    if (const AnyBuffer* buffer = call.buffer(i)) {
      if (is_capturing) queue.hold(Access::allocation(*buffer));
    } else if (parameters[i].is_buffer()) {
      range = scratch.emplace_back(queue.take(range.bytes, false)).range(0, range.bytes);
    }
  }

  if (kernel.deferred) {
    queue_accumulation(kernel, *recording, planes, queue, context);
  } else {
    const backend::Command launch = backend::Launch{kernel.executable.get(), call.bindings, call.groups};
    queue.add({&launch, 1}, context);
  }
  for (Block& block : scratch) queue.keep(std::move(block));
  spare = std::move(recording);
  return Obstacle::None;
}

std::optional<PreparedLaunch> prepare_launch(const Kernel& handle, std::span<const Argument> arguments) {
  const KernelState& kernel = *Access::state(handle);
  const auto is_scratch = [](const Symbol& parameter) { return parameter.kind == SymbolKind::Scratch; };
  if (kernel.deferred || std::ranges::any_of(visible_parameters(kernel.program), is_scratch))
    return std::nullopt;
  thread_local Call call;
  call.match(kernel.program, arguments, kernel.resident_groups);
  call.bind(kernel.program, *kernel.device);
  if (find_obstacle(kernel, call) != Obstacle::None) return std::nullopt;
  return PreparedLaunch{handle, call.bindings, call.groups};
}

void queue_fill(const AnyBuffer& to, Scalar element, LaunchQueue& queue) {
  const backend::Command fill = backend::Fill{Access::range(to), element.bits, size_of(to.type())};
  queue.hold(Access::allocation(to));
  queue.add({&fill, 1}, nullptr);
}

void queue_copy(const AnyBuffer& to, const AnyBuffer& from, LaunchQueue& queue) {
  const backend::Command copy = backend::Copy{Access::range(to), Access::range(from)};
  queue.hold(Access::allocation(to));
  queue.hold(Access::allocation(from));
  queue.add({&copy, 1}, nullptr);
}

}  // namespace lockstep::runtime
