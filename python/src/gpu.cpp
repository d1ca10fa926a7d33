#include "gpu.h"

#include <fmt/core.h>

#include "backends/cuda/backend.h"
#include "ir/signature.h"
#include "runtime/codes.h"
#include "runtime/state.h"

namespace lockstep::python {
namespace {

using runtime::Access;
using runtime::Obstacle;

[[noreturn]] void refuse_capture(std::string_view reason, std::string fix) {
  throw Error(codes::needs_the_host, fmt::format("{} while a CUDA graph is being captured", reason),
              std::move(fix));
}

[[noreturn]] void refuse_capture(Obstacle obstacle) {
  if (obstacle == Obstacle::Prints) refuse_capture("a kernel cannot print", "leave the `print` out.");
  if (obstacle == Obstacle::Appends)
    refuse_capture("a kernel cannot append to a list",
                   "write the items to an array, or call it outside the graph.");
  if (obstacle == Obstacle::Splits) {
    refuse_capture("a kernel cannot have grid barriers and more workgroups than run at once",
                   "launch it with `threads(resident)`, or call it outside the graph.");
  }
  refuse_capture("a kernel cannot use the host's memory", "pass tensors on the GPU, or buffers.");
}

void refuse_wait_in_capture(const Cuda& gpu, cuda::StreamHandle stream) {
  if (!gpu.queue().is_captured(stream)) return;
  refuse_capture("a call cannot wait",
                 "make it before or after the capture. A kernel from `compile` can also be called inside "
                 "`with lockstep.queued():`, with all arrays on the GPU.");
}

/// For a tensor of this stream. Any stream that is made to wait for a captured one joins the capture.
void refuse_other_capture(const Cuda& gpu, u64 number) {
  const Route* route = Route::current();
  if (route == nullptr || route->kind() != Route::Kind::Captured)
    refuse_wait_in_capture(gpu, std::bit_cast<cuda::StreamHandle>(number));
}

/// Does nothing for memory that is not Lockstep's own.
void mark_lent(const AnyBuffer& buffer) {
  if (buffer.empty()) return;
  if (auto* memory = dynamic_cast<cuda::DeviceMemory*>(Access::allocation(buffer)->memory))
    memory->mark_lent();
}

/// The CUDA runtime takes its current GPU from the thread's context, so `work` sees this one as current. It
/// is given the stream that is to wait for a tensor, as DLPack numbers it.
nb::object with_stream(const Cuda& gpu, const nb::callable& work) {
  const cuda::Current current(gpu.context());
  const auto* route = dynamic_cast<const StreamRoute*>(Route::current());
  if (route != nullptr && route->kind() == Route::Kind::Captured) return work(-1);
  return work(
      std::max<u64>(reinterpret_cast<u64>(route != nullptr ? route->stream() : gpu.queue().own_stream()), 1));
}

/// For a buffer that another library takes.
void order_before(const Cuda& gpu, u64 number) {
  const auto stream = std::bit_cast<cuda::StreamHandle>(number);
  if (!gpu.queue().is_busy() || gpu.queue().is_captured(stream)) return;
  gpu.throw_known_failure();
  gpu.queue().follow(stream);
}

}  // namespace

Cuda::Cuda(const Device& device)
    : device_(device),
      stream_(cuda::stream_of(*Access::state(device)->backend)),
      queue_(cuda::queue_of(*Access::state(device)->backend)),
      ordinal_(std::stoi(device.name().substr(device.name().find(':') + 1))) {}

cuda::StreamHandle Cuda::stream(nb::handle number) const {
  return number.is_none() ? queue_.own_stream() : std::bit_cast<cuda::StreamHandle>(nb::cast<u64>(number));
}

void Cuda::throw_known_failure() const {
  if (!cuda::is_forked() && queue_.has_failed()) Access::state(device_)->submit({});
}

void Cuda::wait_behind(cuda::StreamHandle stream) const {
  if (stream == queue_.own_stream()) return;
  refuse_wait_in_capture(*this, stream);
  queue_.follow(stream);
}

StreamRoute::StreamRoute(const Cuda& gpu, cuda::StreamHandle stream) : gpu_(gpu), stream_(stream) {
  cuda::driver();  // Throws in a forked child.
  // Each of these may wait for another thread, which in turn may need the GIL.
  if (cuda::Queue::may_capture(stream) || gpu.queue().has_failed()) {
    const Interruptible released;
    capture_ = gpu.queue().capture_on(stream);
    if (capture_ == nullptr) gpu.throw_known_failure();
  }
  if (capture_ != nullptr) capturing_.emplace(gpu.context());
  outer_ = replace(this);
}

void StreamRoute::close() noexcept {
  if (!outer_) return;
  replace(*std::exchange(outer_, std::nullopt));
  capturing_.reset();
  release_dropped_objects();
}

bool StreamRoute::launch(const LaunchRequest& request) {
  const runtime::KernelState& kernel = *Access::state(request.kernel);
  if (kernel.device != Access::state(gpu_.device())) return false;
  if (observer) observer(request);
  const bool needs_context = Signature::of(kernel.program).log.has_value();
  const runtime::LaunchContext context = needs_context ? shared(request.context) : nullptr;
  const Interruptible released;
  const Obstacle obstacle = queue_launch(request.kernel, request.arguments, target(), context);
  if (obstacle == Obstacle::None) return true;
  if (capture_ != nullptr) refuse_capture(obstacle);
  gpu_.queue().follow(stream_);
  return false;
}

void StreamRoute::launch_again(const runtime::PreparedLaunch& launch,
                               std::span<const backend::Binding> bindings,
                               const runtime::LaunchContext& context) {
  const std::shared_ptr<const runtime::KernelState>& kernel = Access::state(launch.kernel);
  const backend::Command command = backend::Launch{kernel->executable.get(), bindings, launch.groups};
  const Interruptible released;
  if (capture_ != nullptr) capture_->hold(kernel);
  target().add({&command, 1}, context);
}

void StreamRoute::hold_in_graph(const AnyBuffer& buffer) { target().hold(Access::allocation(buffer)); }

bool StreamRoute::is_here(const AnyBuffer& buffer) const {
  return !buffer.empty() && Access::allocation(buffer)->device == Access::state(gpu_.device());
}

bool StreamRoute::fill(const AnyBuffer& to, Scalar element) {
  if (!is_here(to)) return false;
  const Interruptible released;
  queue_fill(to, element, target());
  return true;
}

bool StreamRoute::copy(const AnyBuffer& to, const AnyBuffer& from) {
  if (!is_here(to)) return false;
  const Interruptible released;
  queue_copy(to, from, target());
  return true;
}

runtime::Block StreamRoute::take(u64 bytes, bool is_zero) {
  return runtime::BlockCache::take(*Access::state(gpu_.device()), bytes, is_zero);
}

void StreamRoute::keep(runtime::Block block) {
  runtime::BlockCache::keep(*Access::state(gpu_.device()), std::move(block));
}

void StreamRoute::add(std::span<const backend::Command> commands, const runtime::LaunchContext& context) {
  gpu_.queue().add(stream_, commands, context, true);
}

void StreamRoute::add_cleanup(std::span<const backend::Command> commands) {
  gpu_.queue().add(stream_, commands, nullptr, false);
}

void bind_cuda(nb::module_& module) {
  const nb::call_guard<Interruptible> interruptible;
  nb::class_<Cuda>(module, "Cuda")
      .def(nb::init<const Device&>())
      .def("with_stream", &with_stream)
      .def("refuse_other_capture", &refuse_other_capture)
      .def("order_before", &order_before, interruptible)
      .def("has_abandoned_work", [](const Cuda& self) { return self.context().has_abandoned_work(); })
      .def(
          "finish_abandoned_work", [](const Cuda& self) { self.context().finish_abandoned_work(); },
          interruptible)
      .def(
          "wait_for_all_streams", [](const Cuda& self) { self.context().wait_for_all_streams(); },
          interruptible)
      .def("raise_known_failure", &Cuda::throw_known_failure, interruptible)
      .def(
          "wait", [](const Cuda& self) { Access::state(self.device())->submit({}); }, interruptible)
      .def("synchronize", [](const Cuda& self) {
        if (!cuda::is_forked()) interruptibly([&] { self.queue().finish(); });
        release_dropped_objects();
      });
  nb::class_<StreamRoute, Route>(module, "StreamRoute")
      .def(
          "__init__",
          [](StreamRoute* self, const Cuda& gpu, nb::handle stream) {
            new (self) StreamRoute(gpu, gpu.stream(stream));
          },
          nb::arg(), nb::arg().none())
      .def("close", &StreamRoute::close);
  // Python then drops all objects, and freeing one would wait for a daemon thread's kernel.
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(&cuda::Context::stop_releasing));
  module.def("mark_lent", &mark_lent);
  module.def("wait_for_all_gpus", &cuda::wait_for_all_gpus, interruptible);
}

}  // namespace lockstep::python
