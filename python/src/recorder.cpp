// The commands of `lockstep.record`. If one GPU can run them all by itself they become a CUDA graph, and
// otherwise command lists.
#include <lockstep/commands.h>
#include <lockstep/printing.h>

#include <deque>

#include "gpu.h"
#include "ir/signature.h"
#include "runtime/checks.h"
#include "runtime/codes.h"

namespace lockstep::python {
namespace {

using runtime::Access;
using runtime::LaunchQueue;

Device device_of(const AnyBuffer& buffer) { return Access::device(Access::allocation(buffer)->device); }

bool is_same(const Device& a, const Device& b) { return Access::state(a) == Access::state(b); }

/// Arguments that own their buffers. The host's arrays become buffers over their memory.
class KeptArguments {
 public:
  KeptArguments(const Device& device, std::span<const Argument> given) {
    for (const Argument& argument : given) {
      const Argument kept = shaped(keep(device, argument), argument.shape());
      arguments_.push_back(named(argument.name(), kept));
    }
  }

  std::span<const Argument> list() const { return arguments_; }

 private:
  Argument keep(const Device& device, const Argument& argument) {
    const auto over = [&](Type type, std::span<const std::byte> bytes) -> const AnyBuffer& {
      return buffers_.emplace_back(
          device.wrap(type, reinterpret_cast<u64>(bytes.data()), bytes.size() / size_of(type)));
    };
    const Argument::Value& value = argument.value();
    if (const auto* buffer = std::get_if<const AnyBuffer*>(&value)) return buffers_.emplace_back(**buffer);
    if (!device.shares_host_memory()) return argument;
    if (const auto* array = std::get_if<HostSpan>(&value)) return over(array->type, array->bytes);
    if (const auto* storage = std::get_if<WritableHostSpan>(&value))
      return over(storage->type, storage->bytes);
    return argument;
  }

  std::deque<AnyBuffer> buffers_;
  std::vector<Argument> arguments_;
};

class Recorder final : public Route {
 public:
  Kind kind() const override { return Kind::Recorded; }

  bool launch(const LaunchRequest& request) override {
    const Kernel kernel = request.kernel;
    const auto arguments = std::make_shared<const KeptArguments>(kernel.device(), request.arguments);
    const runtime::LaunchContext context = shared(request.context);
    Part& part = part_for(kernel.device());
    part.commands.launch(kernel, arguments->list());
    if (Signature::of(kernel.program()).log) part.reporter = {context, nb::borrow(request.printer)};
    held_.push_back(nb::borrow(request.owner));
    ++launches_;
    steps_.emplace_back([=](LaunchQueue& queue) {
      return queue_launch(kernel, arguments->list(), queue, context) == runtime::Obstacle::None;
    });
    return true;
  }

  bool fill(const AnyBuffer& to, Scalar element) override {
    if (to.empty()) return true;
    part_for(device_of(to)).commands.fill(to, element);
    steps_.emplace_back([=](LaunchQueue& queue) { return queue_fill(to, element, queue), true; });
    return true;
  }

  bool copy(const AnyBuffer& to, const AnyBuffer& from) override {
    if (to.empty()) return true;
    part_for(device_of(to)).commands.copy(to, from);
    steps_.emplace_back([=](LaunchQueue& queue) { return queue_copy(to, from, queue), true; });
    return true;
  }

  bool write(const AnyBuffer& to, nb::handle array) override {
    if (to.empty()) return true;
    part_for(device_of(to)).commands.upload(to, HostSpan(to.type(), arrays_.emplace_back(array).as()));
    may_be_graph_ = false;
    return true;
  }

  bool read(nb::handle array, const AnyBuffer& from) override {
    if (from.empty()) return true;
    const std::span bytes = arrays_.emplace_back(array, HostBytes::Use::Write).as();
    part_for(device_of(from)).commands.read({from.type(), bytes}, from);
    may_be_graph_ = false;
    return true;
  }

  /// Queues the passes if the GPU can run them by itself. Otherwise it only puts the stream's work first.
  bool queue(const Cuda& gpu, nb::handle number, u64 times) {
    cuda::StreamHandle stream = gpu.stream(number);
    const Interruptible released;
    if (gpu.queue().is_captured(stream)) {
      throw Error(codes::needs_the_host, "a recording cannot run while a CUDA graph is being captured",
                  "make its calls themselves in the capture.");
    }
    gpu.throw_known_failure();
    if (std::exchange(may_be_graph_, false) && is_all_on(gpu.device())) graph_ = capture(gpu, 1);
    if (!graph_) gpu.queue().follow(stream);
    const u64 batch = steps_of_a_batch / std::max<std::size_t>(steps_.size(), 1);
    if (graph_ && !batch_ && batch > 1 && times >= 4 * batch) batch_ = capture(gpu, batch);
    while (graph_ && times != 0 && !gpu.queue().has_failed()) {
      runtime::Interruption::poll();
      const bool takes_batch = batch_ && times >= batch;
      gpu.queue().replay(takes_batch ? *batch_ : *graph_, stream);
      times -= takes_batch ? batch : 1;
    }
    gpu.throw_known_failure();
    return graph_ != nullptr;
  }

  void run(u64 times) {
    const Part* current = nullptr;
    const PrintTo print([&](std::string_view text) {
      const nb::gil_scoped_acquire gil;
      print_with(current->reporter->printer, text);
    });
    const Interruptible released;
    try {
      for (u64 pass = 0; pass < times && !parts_.empty(); ++pass) {
        for (Part& part : parts_) {
          current = &part;
          part.commands.submit();
        }
      }
    } catch (const runtime::LaunchFailure&) {
      throw;
    } catch (const Error& error) {
      const bool is_logged =
          error.code() == codes::bad_index.id || error.code() == codes::failed_assertion.id;
      throw runtime::LaunchFailure(error, is_logged ? current->reporter->context : nullptr);
    }
  }

 private:
  static constexpr std::size_t steps_of_a_batch = 64;

  struct Reporter {
    runtime::LaunchContext context;
    nb::object printer;
  };

  /// It ends with its first launch that has a log, at which a command list would wait anyway.
  struct Part {
    CommandList commands;
    std::optional<Reporter> reporter{};
  };

  Part& part_for(const Device& device) {
    if (parts_.empty() || parts_.back().reporter || !is_same(parts_.back().commands.device(), device))
      parts_.push_back({CommandList(device)});
    return parts_.back();
  }

  bool is_all_on(const Device& device) const {
    return std::ranges::all_of(parts_,
                               [&](const Part& part) { return is_same(part.commands.device(), device); });
  }

  /// Null if a step needs the host, or if there is no memory for the worst case of its sums.
  std::unique_ptr<cuda::Graph> capture(const Cuda& gpu, u64 passes) const {
    try {
      return gpu.queue().capture(launches_ * passes, graph_.get(), [&](LaunchQueue& queue) {
        for (u64 i = 0; i < passes * steps_.size(); ++i) {
          if (!steps_[i % steps_.size()](queue)) return false;
        }
        return true;
      });
    } catch (const Error& error) {
      if (error.code() != codes::out_of_device_memory.id) throw;
      return nullptr;
    }
  }

  std::vector<nb::object> held_;
  std::deque<HostBytes> arrays_;
  std::vector<Part> parts_;
  std::vector<std::function<bool(LaunchQueue&)>> steps_;
  std::size_t launches_ = 0;
  bool may_be_graph_ = true;
  std::unique_ptr<cuda::Graph> graph_;
  std::unique_ptr<cuda::Graph>
      batch_;  // Several passes, since the start of a graph costs more than a launch in it.
};

}  // namespace

void bind_recorder(nb::module_& module) {
  nb::class_<Recorder, Route>(module, "Recorder")
      .def(nb::init<>())
      .def("queue", &Recorder::queue, nb::arg(), nb::arg().none(), nb::arg())
      .def("run", &Recorder::run);
}

}  // namespace lockstep::python
