// A call of a Python kernel whose arrays all lie on the GPU as its launches need them. Whatever else is
// given, and every mistake, is left to runner.py.
#include "gpu_arguments.h"
#include "runtime/state.h"

namespace lockstep::python {
namespace {

class QueuedCall {
 public:
  /// For each array, `arrays` has its type, its extents with -1 for any, and whether it is written.
  QueuedCall(const Cuda& gpu, nb::object execute, nb::object plain_buffer, const nb::list& arrays)
      : gpu_(gpu), execute_(std::move(execute)), plain_buffer_(std::move(plain_buffer)) {
    for (const nb::handle array : arrays) {
      Expected& expected = arrays_.emplace_back(type_from(nb::cast<u8>(array[0])), nb::cast<bool>(array[2]));
      for (const nb::handle extent : array[1]) expected.extents.push_back(nb::cast<i64>(extent));
    }
  }

  /// The arrays come first. Gives `NotImplemented` if nothing was done.
  nb::object operator()(const nb::tuple& leaves) const {
    const auto declined = [] { return nb::borrow(Py_NotImplemented); };
    if (Route::is_recording()) return declined();
    const auto bound = nb::steal(PyTuple_New(std::ssize(arrays_) + PyTuple_GET_SIZE(leaves.ptr())));
    Py_ssize_t count = 0;
    const auto give = [&](nb::object value) {
      PyTuple_SET_ITEM(bound.ptr(), count++, value.release().ptr());
    };

    GpuArguments tensors(gpu_);
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      auto [memory, shape] = take(tensors, PyTuple_GET_ITEM(leaves.ptr(), i), arrays_[i]);
      if (!memory.is_valid() || !has_extents(shape, arrays_[i].extents)) return declined();
      give(std::move(memory));
      give(std::move(shape));
    }
    if (has_written_overlap(bound)) return declined();
    for (std::size_t i = arrays_.size(); i < leaves.size(); ++i) give(leaves[i]);

    const StreamRoute route(gpu_, tensors.stream());
    tensors.announce_writes();
    PyObject* result = PyObject_Call(execute_.ptr(), bound.ptr(), nullptr);
    if (result == nullptr) throw nb::python_error();
    return nb::steal(result);
  }

 private:
  struct Expected {
    Expected(Type element, bool written) : type(element), is_written(written) {}

    Type type;
    bool is_written;
    std::vector<i64> extents;
  };

  /// The memory and the shape, or nothing.
  std::pair<nb::object, nb::object> take(GpuArguments& tensors, nb::handle value,
                                         const Expected& expected) const {
    if (std::optional<PlainTensor> tensor = tensors.take(value, expected.is_written)) {
      if (tensor->type != expected.type) return {};
      const Type word = tensor->type == Type::Bool ? Type::U8 : tensor->type;
      return {nb::cast(gpu_.device().wrap(word, tensor->address, tensor->size)), std::move(tensor->shape)};
    }
    const nb::object buffer = plain_buffer_(value);
    if (buffer.is_none() || nb::cast<const AnyBuffer&>(buffer[0]).type() != expected.type) return {};
    return {buffer[0], buffer[1]};
  }

  static bool has_extents(nb::handle shape, std::span<const i64> extents) {
    if (PyTuple_GET_SIZE(shape.ptr()) != std::ssize(extents)) return false;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      const auto extent = nb::cast<i64>(nb::handle(PyTuple_GET_ITEM(shape.ptr(), axis)));
      if (extents[axis] < 0 ? extent > std::numeric_limits<i32>::max() : extent != extents[axis])
        return false;
    }
    return true;
  }

  bool has_written_overlap(nb::handle bound) const {
    const auto bytes_of = [&](std::size_t i) {
      const backend::Range range =
          runtime::Access::range(*nb::inst_ptr<AnyBuffer>(PyTuple_GET_ITEM(bound.ptr(), 2 * i)));
      const u64 begin = range.bytes == 0 ? 0 : range.memory->address() + range.offset;
      return std::pair(begin, begin + range.bytes);
    };
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      if (!arrays_[i].is_written) continue;
      const auto [begin, end] = bytes_of(i);
      for (std::size_t other = 0; other < arrays_.size(); ++other) {
        if (other == i) continue;
        const auto [other_begin, other_end] = bytes_of(other);
        if (std::max(begin, other_begin) < std::min(end, other_end)) return true;
      }
    }
    return false;
  }

  Cuda gpu_;
  nb::object execute_;
  nb::object plain_buffer_;
  std::vector<Expected> arrays_;
};

}  // namespace

void bind_queued_call(nb::module_& module) {
  nb::class_<QueuedCall>(module, "QueuedCall")
      .def(nb::init<const Cuda&, nb::object, nb::object, const nb::list&>())
      .def("run", &QueuedCall::operator());
}

}  // namespace lockstep::python
