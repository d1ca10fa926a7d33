// DLPack capsules, taken and made. _dlpack.py speaks the rest of the protocol.
#include <nanobind/ndarray.h>

#include "binding.h"

namespace lockstep::python {
namespace {

using Tensor = nb::dlpack::dltensor;

constexpr u32 major_version = 1;
constexpr u64 read_only_flag = 1;
constexpr u64 copied_flag = 2;

// The two layouts that a capsule may hold, with its names before and after a consumer has taken it.

struct Unversioned {
  static constexpr const char* name = "dltensor";
  static constexpr const char* used_name = "used_dltensor";

  Tensor tensor;
  void* context = nullptr;
  void (*deleter)(Unversioned*) = nullptr;
};

struct Versioned {
  static constexpr const char* name = "dltensor_versioned";
  static constexpr const char* used_name = "used_dltensor_versioned";

  u32 major = major_version;
  u32 minor = 0;
  void* context = nullptr;
  void (*deleter)(Versioned*) = nullptr;
  u64 flags = 0;
  Tensor tensor;
};

template <class Managed>
void release(void* managed) noexcept {
  const nb::error_scope pending;  // A deleter may run Python code.
  auto* tensor = static_cast<Managed*>(managed);
  if (tensor->deleter != nullptr) tensor->deleter(tensor);
}

nb::object tuple_of(const i64* numbers, i32 count) {
  nb::list list;
  for (const i64 number : std::span(numbers, count)) list.append(number);
  return nb::tuple(list);
}

template <class Managed>
nb::tuple take_as(nb::handle capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::name));
  if (managed == nullptr || PyCapsule_SetName(capsule.ptr(), Managed::used_name) != 0)
    throw nb::python_error();
  const nb::capsule owner(managed, release<Managed>);
  u64 flags = 0;
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (managed->major != major_version)
      throw nb::buffer_error("the tensor is of a later major version of DLPack");
    flags = managed->flags;
  }
  const Tensor& tensor = managed->tensor;
  return nb::make_tuple(owner, reinterpret_cast<u64>(tensor.data) + tensor.byte_offset,
                        nb::make_tuple(tensor.device.device_type, tensor.device.device_id),
                        nb::make_tuple(tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes),
                        tuple_of(tensor.shape, tensor.ndim),
                        tensor.strides != nullptr ? tuple_of(tensor.strides, tensor.ndim) : nb::none(),
                        (flags & (read_only_flag | copied_flag)) == 0);
}

nb::tuple take(nb::handle capsule) {
  return PyCapsule_IsValid(capsule.ptr(), Versioned::name) != 0 ? take_as<Versioned>(capsule)
                                                                : take_as<Unversioned>(capsule);
}

template <class Managed>
struct Lent {
  Managed managed;
  std::vector<i64> extents;
  std::vector<i64> strides;
  nb::object owner;

  /// A consumer may call this on any thread, and after Python has ended.
  static void end(Managed* managed) {
    if (const nb::detail::cleanup_guard gil{}) delete static_cast<Lent*>(managed->context);
  }
};

template <class Managed>
nb::object lend_as(Managed managed, const Tensor& tensor, const nb::tuple& shape, nb::handle owner) {
  std::vector<i64> extents;
  for (const nb::handle extent : shape) extents.push_back(nb::cast<i64>(extent));
  std::vector<i64> strides(extents.size(), 1);
  for (std::size_t axis = strides.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * extents[axis];
  auto lent = std::make_unique<Lent<Managed>>(
      Lent<Managed>{managed, std::move(extents), std::move(strides), nb::borrow(owner)});
  lent->managed.tensor = tensor;
  lent->managed.tensor.shape = lent->extents.data();
  lent->managed.tensor.strides = lent->strides.data();
  lent->managed.context = lent.get();
  lent->managed.deleter = Lent<Managed>::end;
  PyObject* capsule = PyCapsule_New(&lent->managed, Managed::name, [](PyObject* dying) {
    const bool was_taken = PyCapsule_IsValid(dying, Managed::name) == 0;
    if (!was_taken) release<Managed>(PyCapsule_GetPointer(dying, Managed::name));
  });
  if (capsule == nullptr) throw nb::python_error();
  std::ignore = lent.release();
  return nb::steal(capsule);
}

nb::object lend(const AnyBuffer& memory, nb::handle owner, i32 device_type, i32 device_id, u8 type_code,
                bool is_versioned, bool is_copy, bool is_writable, const nb::tuple& shape) {
  const Tensor tensor{.data = memory.empty() ? nullptr : std::bit_cast<void*>(memory.address()),
                      .device = {device_type, device_id},
                      .ndim = static_cast<i32>(shape.size()),
                      .dtype = {type_code, static_cast<u8>(bit_width(memory.type())), 1}};
  const u64 flags = (is_copy ? copied_flag : 0) | (is_writable ? 0 : read_only_flag);
  return is_versioned ? lend_as(Versioned{.flags = flags}, tensor, shape, owner)
                      : lend_as(Unversioned{}, tensor, shape, owner);
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  module.def("take_tensor", &take);
  module.def("lend_tensor", &lend);
}

}  // namespace lockstep::python
