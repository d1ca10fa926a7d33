#include "route.h"

#include <lockstep/commands.h>
#include <lockstep/printing.h>

#include <atomic>
#include <cstring>

#include "ir/signature.h"
#include "runtime/state.h"

namespace lockstep::python {
namespace {

struct Dropped {
  PyObject* object;
  Dropped* next;
};

std::atomic<Dropped*> dropped = nullptr;

/// `PyGILState_Check` is not in the stable ABI, and says yes to every thread once there is a subinterpreter.
bool holds_the_gil() {
#if PY_VERSION_HEX >= 0x030C0000
  // The current state is now the calling thread's own, and it has none without the GIL.
  return PyThreadState_GetDict() != nullptr;
#else
  const PyThreadState* const own = PyGILState_GetThisThreadState();
  return own != nullptr && own == _PyThreadState_UncheckedGet();
#endif
}

Results run_printing(const LaunchRequest& request) {
  const auto run = [&] { return interruptibly([&] { return request.kernel.run(request.arguments); }); };
  if (!Signature::of(request.kernel.program()).log) return run();
  std::optional<Results> results;
  std::string printed;
  std::exception_ptr failure;
  try {
    const PrintTo keep([&](std::string_view text) { printed += text; });
    results = run();
  } catch (const Error&) {
    failure = std::current_exception();
  }
  if (!printed.empty()) print_with(request.printer, printed);
  if (failure) std::rethrow_exception(failure);
  return std::move(*results);
}

/// A few elements, as a fill for each run of equal ones: unlike an upload, a fill needs no wait.
void fill_like(const AnyBuffer& to, nb::handle array) {
  const HostBytes source(array);
  const std::span<const std::byte> bytes = source.as();
  const u32 size = size_of(to.type());
  const auto element = [&](u64 index) {
    u64 bits = 0;
    std::memcpy(&bits, &bytes[index * size], size);
    return bits;
  };
  for (u64 first = 0, end = 0; first < to.size(); first = end) {
    while (end < to.size() && element(end) == element(first)) ++end;
    fill(to.slice(first, end - first), {to.type(), element(first)});
  }
}

}  // namespace

std::optional<Results> launch(const LaunchRequest& request) {
  try {
    if (Route* route = Route::current(); route != nullptr && route->launch(request)) return std::nullopt;
    return run_printing(request);
  } catch (const runtime::LaunchFailure&) {
    throw;
  } catch (const Error& error) {
    throw runtime::LaunchFailure(error, shared(request.context));
  }
}

void fill(const AnyBuffer& to, Scalar element) {
  if (Route* route = Route::current(); route != nullptr && route->fill(to, element)) return;
  const Interruptible released;
  CommandList(runtime::Access::device(runtime::Access::allocation(to)->device)).fill(to, element).submit();
}

runtime::LaunchContext shared(nb::handle object) {
  if (object.is_none()) return nullptr;
  return {object.inc_ref().ptr(), [](PyObject* held) {
            if (holds_the_gil()) return Py_DECREF(held);
            auto* const node = new Dropped{held, dropped.load()};
            while (!dropped.compare_exchange_weak(node->next, node)) {
            }
          }};
}

void release_dropped_objects() {
  if (dropped.load(std::memory_order_relaxed) == nullptr) return;
  for (Dropped* next = dropped.exchange(nullptr); next != nullptr;) {
    const std::unique_ptr<Dropped> node(next);
    next = node->next;
    nb::handle(node->object).dec_ref();
  }
}

void print_with(nb::handle printer, std::string_view text) {
  if (printer.is_none()) {
    nb::module_::import_("builtins").attr("print")(text_of(text), nb::arg("end") = "");
  } else {
    printer(text_of(text));
  }
}

void bind_routes(nb::module_& module) {
  const nb::class_<Route> opaque(module, "Route");
  module.def("replace_route", &Route::replace, nb::arg().none(), nb::rv_policy::reference);
  module.def("has_lasting_route",
             [] { return Route::current() != nullptr && Route::current()->kind() != Route::Kind::Queued; });
  module.def("fill_like", &fill_like);
}

}  // namespace lockstep::python
