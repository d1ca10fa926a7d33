// What _plain_blocks.py needs of a CUDA GPU.
#include "backends/cuda/backend.h"
#include "gpu_arguments.h"
#include "runtime/state.h"

namespace lockstep::python {
namespace {

/// The memory and the shape of a contiguous tensor, or `None`. The device's next work runs after all that is
/// on the tensor's stream.
nb::object borrow_tensor(const Cuda& gpu, nb::handle value) {
  GpuArguments arguments(gpu);
  const std::optional<PlainTensor> tensor = arguments.take(value, false);
  if (!tensor || tensor->type == Type::Bool) return nb::none();
  interruptibly([&, stream = arguments.stream()] { gpu.wait_behind(stream); });
  return nb::make_tuple(gpu.device().wrap(tensor->type, tensor->address, tensor->size), tensor->shape());
}

/// Eight bytes of the host that a kernel can write, as an array and as the address that the GPU has for them.
nb::tuple mapped_word(const Cuda& gpu) {
  // The driver may wait for running kernels before it pins memory, and that wait cannot be interrupted.
  interruptibly([&] { gpu.context().finish_abandoned_work(); });
  const cuda::Current current(gpu.context());
  const cuda::Stream& stream = cuda::stream_of(*runtime::Access::state(gpu.device())->backend);
  const auto word = std::make_shared<cuda::PinnedMemory>(stream, sizeof(u64));
  return nb::make_tuple(array_over({word->data(), sizeof(u64)}, word), word->device_address());
}

}  // namespace

void bind_plain_blocks(nb::module_& module) {
  module.def("borrow_tensor", &borrow_tensor, nb::arg(), nb::arg().none());
  module.def("mapped_word", &mapped_word);
}

}  // namespace lockstep::python
