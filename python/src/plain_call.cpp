// A kernel call whose arguments need no conversion. In Python, sorting them out takes several times as long
// as a small launch. Whatever else is given, and every mistake, is left to _kernel.py.
#include <cmath>

#include "gpu_arguments.h"
#include "runtime/binder.h"
#include "runtime/state.h"
#include "support/host_memory.h"

namespace lockstep::python {
namespace {

std::optional<Scalar> plain_scalar(nb::handle value, Type type) {
  if (PyBool_Check(value.ptr())) return Scalar{Type::Bool, value.is(Py_True)};
  if (i64 number = 0; PyLong_CheckExact(value.ptr()) && nb::try_cast(value, number)) {
    constexpr i64 exact = 1 << 24;  // Either type of float holds these.
    if (!is_float(type) || number < -exact || number > exact) return Scalar{Type::I64, pack_scalar(number)};
    return Scalar{type, type == Type::F32 ? pack_scalar(static_cast<f32>(number))
                                          : pack_scalar(static_cast<f64>(number))};
  }
  if (!PyFloat_Check(value.ptr())) return std::nullopt;  // NumPy's float64 is one too.
  const f64 number = PyFloat_AsDouble(value.ptr());
  if (type != Type::F32) return Scalar{Type::F64, pack_scalar(number)};
  if (!(std::abs(number) <= std::numeric_limits<f32>::max())) return std::nullopt;
  return Scalar{Type::F32, pack_scalar(static_cast<f32>(number))};
}

class PlainCall {
 public:
  /// `parameters` has each one's name, kind and dtype. `types` are `ndarray` or `None`, `Buffer` and `Into`.
  PlainCall(const Kernel& kernel, nb::object python_device, const Cuda* gpu, const nb::tuple& parameters,
            const nb::tuple& types)
      : kernel_(kernel),
        gpu_(gpu),
        device_(kernel.device()),
        python_device_(std::move(python_device)),
        array_type_(types[0]),
        buffer_type_(types[1]),
        into_type_(types[2]) {
    for (const nb::handle parameter : parameters) {
      names_.push_back(parameter[0]);
      dtypes_.push_back(parameter[2]);
    }
  }

  /// The results, or `None` if nothing was run.
  nb::object operator()(const nb::tuple& inputs, const nb::dict& named, nb::handle grid) const {
    if (Route::is_recording()) return nb::none();
    Frame frame(names_.size());
    if (gpu_ != nullptr) frame.tensors.emplace(*gpu_);
    if (!grid.is_none()) frame.arguments.emplace_back(grid_of(grid));
    std::vector<u64> lengths;
    try {
      if (!bind_all(frame, inputs, named) || (frame.is_resident && frame.has_copy)) return nb::none();
      if (!frame.is_resident && array_type_.is_none()) return nb::none();
      lengths = kernel_.shape(frame.arguments).lengths;
    } catch (const Error&) {
      return nb::none();
    }

    std::optional<StreamRoute> route;
    if (frame.tensors && frame.is_resident) {
      if (is_queuing()) {
        route.emplace(*gpu_, frame.tensors->stream());
      } else if (frame.tensors->has_tensors()) {
        interruptibly([&, stream = frame.tensors->stream()] { gpu_->wait_behind(stream); });
      }
      frame.tensors->announce_writes();
    }
    nb::dict results;
    const std::span<const Symbol> parameters = kernel_.program().parameters();
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (!parameters[i].is_result()) continue;
      if (!frame.values[i].is_valid()) provide(frame, i, lengths[i]);
      results[names_[i]] = frame.values[i];
    }
    launch({kernel_, frame.arguments});
    return results;
  }

 private:
  struct Frame {
    explicit Frame(std::size_t parameters) : values(parameters) {
      arguments.reserve(parameters + 1);
      arrays.reserve(parameters);
      buffers.reserve(parameters);
    }

    void add_array(const Symbol& parameter, nb::handle array) {
      const bool is_written = parameter.is_result();
      const std::span bytes =
          arrays.emplace_back(array, is_written ? HostBytes::Use::Write : HostBytes::Use::Read).as();
      const Argument argument =
          is_written ? into({parameter.type, bytes}) : Argument(HostSpan(parameter.type, bytes));
      arguments.push_back(named(parameter.name, argument));
    }

    void add_buffer(const Symbol& parameter, AnyBuffer buffer) {
      arguments.push_back(named(parameter.name, buffers.emplace_back(std::move(buffer))));
      is_resident = true;
    }

    std::vector<nb::object> values;  ///< For each parameter, the object that owns what is bound to it.
    std::vector<Argument> arguments;
    std::vector<HostBytes> arrays;
    std::vector<AnyBuffer> buffers;
    std::optional<GpuArguments> tensors;
    bool is_resident = false;
    bool has_copy = false;
  };

  bool bind_all(Frame& frame, const nb::tuple& inputs, const nb::dict& named) const {
    runtime::Binder binder(kernel_.program(), runtime::Binder::Reach::Inputs);
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t next = 0; PyDict_Next(named.ptr(), &next, &key, &value) != 0;) {
      Py_ssize_t size = 0;
      const char* const name = PyUnicode_AsUTF8AndSize(key, &size);
      if (name == nullptr) {
        PyErr_Clear();
        return false;
      }
      if (!bind(frame, binder.by_name({name, static_cast<std::size_t>(size)}), nb::borrow(value)))
        return false;
    }
    binder.expect_positions(inputs.size());
    for (const nb::handle input : inputs) {
      if (!bind(frame, binder.next_position(), nb::borrow(input))) return false;
    }
    return true;
  }

  bool bind(Frame& frame, std::size_t index, nb::object value) const {
    const Symbol& parameter = kernel_.program().parameters()[index];
    if (!parameter.is_buffer()) {
      const std::optional<Scalar> scalar = plain_scalar(value, parameter.type);
      if (scalar) frame.arguments.push_back(named(parameter.name, *scalar));
      return scalar.has_value();
    }
    const bool is_in_place = parameter.is_result() && value.type().is(into_type_);
    if (is_in_place) value = nb::object(value[0]);
    if (value.type().is(buffer_type_)) {
      if (!value.attr("_record").is_none()) return false;
      const nb::object origin = value.attr("_origin");
      if (nb::cast<bool>(origin.attr("is_shared")) || !nb::cast<bool>(origin.attr("is_writable")))
        return false;
      if (parameter.is_result() && !origin.attr("announce_write").is_none()) return false;
      frame.add_buffer(parameter, reachable(nb::cast<AnyBuffer>(value.attr("_memory"))));
    } else if (!value.type().is(array_type_)) {
      if (!frame.tensors || (parameter.kind == SymbolKind::InOut && !is_in_place)) return false;
      const std::optional<PlainTensor> tensor = frame.tensors->take(value, parameter.is_result());
      if (!tensor || tensor->type != parameter.type) return false;
      frame.add_buffer(parameter, device_.wrap(tensor->type, tensor->address, tensor->size));
    } else {
      if (!dtypes_[index].is(value.attr("dtype"))) return false;
      if (parameter.kind == SymbolKind::InOut && !is_in_place) {
        value = value.attr("copy")();
        frame.has_copy = true;
      }
      const nb::object flags = value.attr("flags");
      if (!nb::cast<bool>(parameter.is_result() ? nb::object(flags.attr("carray"))
                                                : nb::object(flags.attr("c_contiguous"))))
        return false;
      frame.add_array(parameter, value);
    }
    frame.values[index] = std::move(value);
    return true;
  }

  /// All devices of the host may use each other's buffers.
  AnyBuffer reachable(const AnyBuffer& buffer) const {
    const runtime::DeviceState& home = *runtime::Access::allocation(buffer)->device;
    const bool is_shared = home.shares_host_memory && runtime::Access::state(device_)->shares_host_memory;
    return is_shared ? device_.wrap(buffer.type(), buffer.address(), buffer.size()) : buffer;
  }

  void provide(Frame& frame, std::size_t index, u64 length) const {
    const Symbol& parameter = kernel_.program().parameters()[index];
    if (frame.is_resident) {
      frame.add_buffer(parameter, interruptibly([&] {
                         return allocate_unspecified(device_, static_cast<u8>(parameter.type), length);
                       }));
      frame.values[index] = buffer_type_(AnyBuffer(frame.buffers.back()), python_device_);
    } else {
      require_host_memory(length * size_of(parameter.type));
      frame.values[index] = array_type_(length, dtypes_[index]);
      frame.add_array(parameter, frame.values[index]);
    }
  }

  Kernel kernel_;
  const Cuda* gpu_;  ///< Null for any other device. Python's device keeps it.
  Device device_;
  nb::object python_device_;
  nb::object array_type_;
  nb::object buffer_type_;
  nb::object into_type_;
  std::vector<nb::object> names_;
  std::vector<nb::object> dtypes_;
};

}  // namespace

void bind_plain_call(nb::module_& module) {
  nb::class_<PlainCall>(module, "PlainCall")
      .def(nb::init<const Kernel&, nb::object, const Cuda*, const nb::tuple&, const nb::tuple&>(), nb::arg(),
           nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("__call__", &PlainCall::operator(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace lockstep::python
