#include "gpu_arguments.h"

#include <nanobind/ndarray.h>

namespace lockstep::python {
namespace {

/// The fields of a `TensorLibrary`.
enum Field : u8 { describe, type_numbers, current_stream, announce_write, exchange, is_special };

/// DLPack's table of functions, in its first major version, as far as it is used here.
struct Exchange {
  static constexpr const char* capsule_name = "dlpack_exchange_api";

  u32 major;
  u32 minor;
  const Exchange* previous;
  std::array<void*, 3> for_managed_tensors;
  int (*view)(void* object, nb::dlpack::dltensor* tensor);  ///< May be null.
};

/// They last as long as the process.
nb::handle libraries;
nb::handle any_current_stream;

thread_local bool queues = false;
thread_local std::optional<u64> chosen_stream;

nb::handle item(nb::handle tuple, std::size_t index) { return PyTuple_GetItem(tuple.ptr(), index); }

Type type_of(nb::dlpack::dtype element) {
  constexpr std::array<std::pair<Type, u8>, 13> codes = {{{Type::F32, 2},
                                                          {Type::I32, 0},
                                                          {Type::F64, 2},
                                                          {Type::I64, 0},
                                                          {Type::U8, 1},
                                                          {Type::Bool, 6},
                                                          {Type::U32, 1},
                                                          {Type::U64, 1},
                                                          {Type::I8, 0},
                                                          {Type::U16, 1},
                                                          {Type::I16, 0},
                                                          {Type::F16, 2},
                                                          {Type::BF16, 4}}};
  for (const auto& [type, code] : codes) {
    if (element.code == code && element.bits == 8 * size_of(type) && element.lanes == 1) return type;
  }
  return Type::Void;
}

std::optional<PlainTensor> through_exchange(const Exchange& table, nb::handle value, int ordinal) {
  nb::dlpack::dltensor view;
  if (table.view(value.ptr(), &view) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  if (view.device.device_type != nb::device::cuda::value || view.device.device_id != ordinal)
    return std::nullopt;
  i64 stride = 1;
  for (i32 axis = view.ndim; view.strides != nullptr && axis-- > 0; stride *= view.shape[axis]) {
    if (view.shape[axis] != 1 && view.strides[axis] != stride) return std::nullopt;
  }
  PlainTensor tensor{.address = reinterpret_cast<u64>(view.data) + view.byte_offset,
                     .type = type_of(view.dtype)};
  for (const i64 extent : std::span(view.shape, view.ndim)) tensor.add_axis(extent);
  return tensor;
}

std::optional<PlainTensor> through_python(nb::handle library, nb::handle value, int ordinal) {
  const nb::object found = item(library, describe)(value);
  if (!item(found, 0).is(Py_True) || nb::cast<int>(item(found, 1)) != ordinal) return std::nullopt;
  const nb::handle number = PyDict_GetItem(item(library, type_numbers).ptr(), item(found, 3).ptr());
  if (!number.is_valid()) return std::nullopt;
  PlainTensor tensor{.address = nb::cast<u64>(item(found, 2)), .type = type_from(nb::cast<u8>(number))};
  tensor.set_shape(item(found, 4));
  return tensor;
}

std::optional<PlainTensor> look_at(nb::handle library, nb::handle value, int ordinal) {
  const nb::handle tests = item(library, is_special);
  for (Py_ssize_t i = 0; i < PyTuple_Size(tests.ptr()); ++i) {
    if (!item(tests, i)(value).is(Py_False)) return std::nullopt;
  }
  const nb::handle capsule = item(library, exchange);
  const Exchange* table = nullptr;
  if (PyCapsule_IsValid(capsule.ptr(), Exchange::capsule_name) != 0)
    table = static_cast<const Exchange*>(PyCapsule_GetPointer(capsule.ptr(), Exchange::capsule_name));
  while (table != nullptr && table->major != 1) table = table->previous;
  return table != nullptr && table->view != nullptr ? through_exchange(*table, value, ordinal)
                                                    : through_python(library, value, ordinal);
}

}  // namespace

void PlainTensor::add_axis(i64 extent) {
  if (axes < extents.size()) extents[axes] = extent;
  ++axes;
  size *= extent;
}

void PlainTensor::set_shape(nb::handle tuple) {
  for (Py_ssize_t axis = 0; axis < PyTuple_Size(tuple.ptr()); ++axis)
    add_axis(nb::cast<i64>(item(tuple, axis)));
}

nb::tuple PlainTensor::shape() const {
  const auto tuple = nb::steal<nb::tuple>(PyTuple_New(static_cast<Py_ssize_t>(axes)));
  for (std::size_t axis = 0; axis < axes; ++axis)
    PyTuple_SetItem(tuple.ptr(), axis, PyLong_FromLongLong(extents[axis]));
  return tuple;
}

std::optional<PlainTensor> GpuArguments::take(nb::handle value, bool is_written) {
  const nb::handle library = PyDict_GetItem(libraries.ptr(), value.type().ptr());
  if (!library.is_valid()) return std::nullopt;
  std::optional<PlainTensor> tensor = look_at(library, value, gpu_.ordinal());
  if (!tensor || tensor->type == Type::Void || tensor->size > all_ones(Type::U32)) return std::nullopt;
  if (tensor->size != 0 && (tensor->address == 0 || tensor->address % size_of(tensor->type) != 0))
    return std::nullopt;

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
