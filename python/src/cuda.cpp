// What sharing a CUDA GPU with other libraries takes. _dlpack.py says when each of these is needed.
#include "backends/cuda/allocator.h"
#include "backends/cuda/backend.h"
#include "binding.h"
#include "runtime/state.h"

namespace lockstep::python {
namespace {

using runtime::Access;

/// The CUDA side of a device, which must be a CUDA GPU.
class Cuda {
 public:
  explicit Cuda(const Device& device)
      : device_(device), stream_(cuda::stream_of(*Access::state(device)->backend)) {}

  cuda::Context& context() const { return stream_.context(); }

  /// The CUDA runtime takes its current GPU from the thread's context, so `work` sees this one as current.
  nb::object with_stream(const nb::callable& work) const {
    const cuda::Current current(context());
    return work(reinterpret_cast<u64>(stream_.handle()));
  }

 private:
  Device device_;
  const cuda::Stream& stream_;
};

/// Does nothing for memory that is not Lockstep's own.
void mark_lent(const AnyBuffer& buffer) {
  if (buffer.empty()) return;
  if (auto* memory = dynamic_cast<cuda::DeviceMemory*>(Access::allocation(buffer)->memory))
    memory->mark_lent();
}

}  // namespace

void bind_cuda(nb::module_& module) {
  const nb::call_guard<Interruptible> interruptible;
  nb::class_<Cuda>(module, "Cuda")
      .def(nb::init<const Device&>())
      .def("with_stream", &Cuda::with_stream)
      .def("has_abandoned_work", [](const Cuda& self) { return self.context().has_abandoned_work(); })
      .def(
          "finish_abandoned_work", [](const Cuda& self) { self.context().finish_abandoned_work(); },
          interruptible)
      .def(
          "wait_for_all_streams", [](const Cuda& self) { self.context().wait_for_all_streams(); },
          interruptible);
  // Python then drops all objects, and freeing one would wait for a daemon thread's kernel.
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(&cuda::Context::stop_releasing));
  module.def("mark_lent", &mark_lent);
  module.def("wait_for_all_gpus", &cuda::wait_for_all_gpus, interruptible);
}

}  // namespace lockstep::python
