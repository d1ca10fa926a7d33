// A call of a Python kernel whose arrays all lie on the GPU as its launches need them. Whatever else is
// given, and every mistake, is left to runner.py.
//
// The launches of a simple kernel depend only on its shapes and integers. While those stay the same, a call
// puts its addresses and floats into the last launches and queues them again, with no Python in between.
#include "gpu_arguments.h"
#include "runtime/state.h"

namespace lockstep::python {
namespace {

nb::handle item(nb::handle tuple, std::size_t index) { return PyTuple_GetItem(tuple.ptr(), index); }

struct Expected {
  Type type;
  bool is_written;
  std::vector<i64> extents{};  ///< -1 stands for any.

  bool suits(const PlainTensor& array) const {
    if (array.type != type || array.axes != extents.size()) return false;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      if (extents[axis] < 0 ? array.extents[axis] > std::numeric_limits<i32>::max()
                            : array.extents[axis] != extents[axis])
        return false;
    }
    return true;
  }
};

/// The launches of one call.
struct Pattern {
  struct Launch {
    runtime::PreparedLaunch prepared;
    runtime::LaunchContext context;
    nb::handle sources;  ///< For each parameter, the leaf that it is bound to if that is an array or a float.
  };

  std::vector<PlainTensor> arrays;
  nb::tuple leaves;  ///< `None` for arrays and floats.
  std::vector<Launch> launches{};
};

class QueuedCall {
 public:
  /// For each array, `arrays` has its type, its extents and whether it is written. `sources` is `None` unless
  /// the kernel only launches. Then it has those of a `Pattern::Launch` for each launch of the plan.
  QueuedCall(const Cuda& gpu, const nb::tuple& functions, const nb::list& arrays, nb::object sources)
      : gpu_(gpu),
        match_(functions[0]),
        execute_(functions[1]),
        plain_buffer_(functions[2]),
        sources_(std::move(sources)) {
    for (const nb::handle array : arrays) {
      arrays_.push_back({type_from(nb::cast<u8>(array[0])), nb::cast<bool>(array[2])});
      for (const nb::handle extent : array[1]) arrays_.back().extents.push_back(nb::cast<i64>(extent));
    }
  }

  /// The arrays come first among the leaves. Gives `NotImplemented` if nothing was done.
  nb::object run(const nb::tuple& leaves) {
    GpuArguments tensors(gpu_);
    std::vector<PlainTensor> arrays;
    if (!take_all(tensors, leaves, arrays)) return nb::borrow(Py_NotImplemented);
    nb::list bound;
    for (const PlainTensor& array : arrays) {
      const Type word = array.type == Type::Bool ? Type::U8 : array.type;
      bound.append(array.buffer.is_valid() ? array.buffer
                                           : nb::cast(gpu_.device().wrap(word, array.address, array.size)));
      bound.append(array.shape());
    }
    for (std::size_t i = arrays.size(); i < leaves.size(); ++i) bound.append(leaves[i]);

    StreamRoute route(gpu_, tensors.stream());
    std::shared_ptr<Pattern> pattern;
    if (!sources_.is_none()) {
      pattern = std::make_shared<Pattern>(Pattern{std::move(arrays), without_arrays_and_floats(leaves)});
      for (PlainTensor& array : pattern->arrays) array.buffer = {};
      route.observer = [&](const LaunchRequest& request) { note(request, pattern); };
    }
    tensors.announce_writes();
    nb::object result = execute_(*bound);
    pattern_ = std::move(pattern);
    return result;
  }

  /// Takes a call's arguments, and gives false unless it has queued the last launches for them.
  bool repeat(const nb::tuple& arguments) const {
    const std::shared_ptr<const Pattern> pattern = pattern_;
    if (!pattern) return false;
    const auto leaves = nb::steal(PyObject_Call(match_.ptr(), arguments.ptr(), nullptr));
    if (!leaves.is_valid()) throw nb::python_error();
    GpuArguments tensors(gpu_);
    std::vector<PlainTensor> arrays;
    if (leaves.is_none() || !take_all(tensors, leaves, arrays) || !fits(*pattern, leaves, arrays))
      return false;

    StreamRoute route(gpu_, tensors.stream());
    tensors.announce_writes();
    std::vector<backend::Binding> bindings;
    for (const Pattern::Launch& launch : pattern->launches) {
      bindings = launch.prepared.bindings;
      for (Py_ssize_t i = 0; i < PyTuple_Size(launch.sources.ptr()); ++i) {
        if (item(launch.sources, i).is_none()) continue;
        const auto leaf = nb::cast<std::size_t>(item(launch.sources, i));
        if (leaf < arrays.size()) {
          bindings[i].range = range_of(arrays[leaf]);
        } else {
          const f64 number = PyFloat_AsDouble(item(leaves, leaf).ptr());
          const bool is_narrow = launch.prepared.kernel.program().parameters()[i].type == Type::F32;
          bindings[i].value = is_narrow ? pack_scalar(static_cast<f32>(number)) : pack_scalar(number);
        }
      }
      if (route.kind() == Route::Kind::Captured) hold_buffers(route, arrays);
      route.launch_again(launch.prepared, bindings, launch.context);
    }
    return true;
  }

 private:
  bool take_all(GpuArguments& tensors, nb::handle leaves, std::vector<PlainTensor>& arrays) const {
    if (Route::is_recording()) return false;
    arrays.reserve(arrays_.size());
    for (const Expected& expected : arrays_) {
      const nb::handle value = item(leaves, arrays.size());
      std::optional<PlainTensor> array = tensors.take(value, expected.is_written);
      if (!array) array = as_buffer(value);
      if (!array || !expected.suits(*array)) return false;
      arrays.push_back(std::move(*array));
    }
    return !has_written_overlap(arrays);
  }

  std::optional<PlainTensor> as_buffer(nb::handle value) const {
    const nb::object found = plain_buffer_(value);
    if (found.is_none()) return std::nullopt;
    const nb::handle memory = item(found, 0);
    const auto& buffer = nb::cast<const AnyBuffer&>(memory);
    PlainTensor array{.address = buffer.address(), .type = buffer.type(), .buffer = nb::borrow(memory)};
    array.set_shape(item(found, 1));
    return array;
  }

  bool has_written_overlap(std::span<const PlainTensor> arrays) const {
    const auto end_of = [](const PlainTensor& array) {
      return array.address + array.size * size_of(array.type);
    };
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      for (std::size_t other = 0; arrays_[i].is_written && other < arrays.size(); ++other) {
        const u64 begin = std::max(arrays[i].address, arrays[other].address);
        if (other != i && begin < std::min(end_of(arrays[i]), end_of(arrays[other]))) return true;
      }
    }
    return false;
  }

  nb::tuple without_arrays_and_floats(const nb::tuple& leaves) const {
    nb::list kept;
    for (const nb::handle leaf : leaves)
      kept.append(kept.size() >= arrays_.size() && PyLong_Check(leaf.ptr()) ? leaf : nb::handle(Py_None));
    return nb::tuple(kept);
  }

  /// Gives up the pattern at a launch that cannot be repeated.
  void note(const LaunchRequest& request, std::shared_ptr<Pattern>& pattern) const {
    constexpr std::size_t most_launches = 16;
    if (!pattern) return;
    std::optional<runtime::PreparedLaunch> prepared =
        runtime::prepare_launch(request.kernel, request.arguments);
    if (!prepared || pattern->launches.size() == most_launches) return pattern.reset();
    const nb::handle sources = item(sources_, nb::cast<std::size_t>(item(request.context, 1)));
    pattern->launches.push_back({std::move(*prepared), shared(request.context), sources});
  }

  static bool fits(const Pattern& pattern, nb::handle leaves, std::span<const PlainTensor> arrays) {
    for (std::size_t i = 0; i < pattern.leaves.size(); ++i) {
      const nb::handle known = item(pattern.leaves, i);
      if (i < arrays.size() ? arrays[i].extents != pattern.arrays[i].extents
                            : !known.is_none() && !known.equal(item(leaves, i)))
        return false;
    }
    return true;
  }

  backend::Range range_of(const PlainTensor& array) const {
    if (array.buffer.is_valid()) return runtime::Access::range(*nb::inst_ptr<AnyBuffer>(array.buffer));
    return {runtime::Access::state(gpu_.device())->address_space, array.address,
            array.size * size_of(array.type)};
  }

  static void hold_buffers(StreamRoute& route, std::span<const PlainTensor> arrays) {
    for (const PlainTensor& array : arrays) {
      if (array.buffer.is_valid()) route.hold_in_graph(*nb::inst_ptr<AnyBuffer>(array.buffer));
    }
  }

  Cuda gpu_;
  nb::object match_;
  nb::object execute_;
  nb::object plain_buffer_;
  nb::object sources_;
  std::vector<Expected> arrays_;
  std::shared_ptr<const Pattern> pattern_;
};

}  // namespace

void bind_queued_call(nb::module_& module) {
  nb::class_<QueuedCall>(module, "QueuedCall")
      .def(nb::init<const Cuda&, const nb::tuple&, const nb::list&, nb::object>(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg().none())
      .def("run", &QueuedCall::run)
      .def("repeat", &QueuedCall::repeat);
}

}  // namespace lockstep::python
