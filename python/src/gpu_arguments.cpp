#include "gpu_arguments.h"

namespace lockstep::python {
namespace {

/// The fields of a `TensorLibrary`.
enum Field : u8 { describe, current_stream, announce_write };

/// They last as long as the process.
nb::handle libraries;
nb::handle any_current_stream;

thread_local bool queues = false;
thread_local std::optional<u64> chosen_stream;

nb::handle item(nb::handle tuple, std::size_t index) { return PyTuple_GET_ITEM(tuple.ptr(), index); }

}  // namespace

std::optional<PlainTensor> GpuArguments::take(nb::handle value, bool is_written) {
  const nb::handle library = PyDict_GetItem(libraries.ptr(), value.type().ptr());
  if (!library.is_valid()) return std::nullopt;
  const nb::object found = item(library, describe)(value);
  if (found.is_none() || nb::cast<int>(item(found, 0)) != gpu_.ordinal()) return std::nullopt;
  PlainTensor tensor{nb::cast<u64>(item(found, 1)), type_from(nb::cast<u8>(item(found, 2))),
                     nb::borrow(item(found, 3)), 1};
  for (Py_ssize_t axis = 0; axis < PyTuple_GET_SIZE(tensor.shape.ptr()); ++axis)
    tensor.size *= nb::cast<u64>(item(tensor.shape, axis));
  const bool can_wrap =
      tensor.type != Type::Void && tensor.size <= all_ones(Type::U32) &&
      (tensor.size == 0 || (tensor.address != 0 && tensor.address % size_of(tensor.type) == 0));
  if (!can_wrap) return std::nullopt;

  if (!library.is(library_)) {
    nb::object stream = item(library, current_stream)(gpu_.ordinal());
    if (stream_.is_valid() && !stream_.equal(stream)) return std::nullopt;
    library_ = library;
    stream_ = std::move(stream);
  }
  if (is_written && !item(library, announce_write).is_none())
    writes_.emplace_back(item(library, announce_write), value);
  return tensor;
}

cuda::StreamHandle GpuArguments::stream() const {
  if (chosen_stream) return std::bit_cast<cuda::StreamHandle>(*chosen_stream);
  return gpu_.stream(stream_.is_valid() ? stream_ : any_current_stream(gpu_.ordinal()));
}

void GpuArguments::announce_writes() const {
  for (const auto& [announce, tensor] : writes_) announce(nb::make_tuple(tensor));
}

bool is_queuing() { return queues; }

void bind_gpu_arguments(nb::module_& module) {
  module.def("know_libraries", [](const nb::dict& by_type, const nb::callable& stream_of_any) {
    libraries = by_type.inc_ref();
    any_current_stream = stream_of_any.inc_ref();
  });
  module.def("queuing", [] { return nb::make_tuple(queues, chosen_stream); });
  module.def(
      "set_queuing",
      [](bool is_on, std::optional<u64> stream) {
        queues = is_on;
        chosen_stream = stream;
      },
      nb::arg(), nb::arg().none());
}

}  // namespace lockstep::python
