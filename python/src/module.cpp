// The module, its errors, and devices with their memory.
#include <cxxabi.h>
#include <lockstep/commands.h>
#include <nanobind/ndarray.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "route.h"
#include "runtime/checks.h"
#include "runtime/state.h"
#include "support/host_memory.h"

namespace lockstep::python {

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (abi::__forced_unwind&) {
    // Python is exiting and ends this daemon thread. Unwinding through a destructor would abort the process.
    for (;;) pause();
  }
}

void Interruptible::throw_if_due() {
  if (std::chrono::steady_clock::now() < due_) return;
  if (syscall(SYS_gettid) == getpid()) {  // Only the main thread handles signals.
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  due_ = std::chrono::steady_clock::now() + period;
}

HostBytes::HostBytes(nb::handle object, Use use) {
  const int flags = PyBUF_C_CONTIGUOUS | (use == Use::Write ? PyBUF_WRITABLE : 0);
  if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw nb::python_error();
}

nb::str text_of(std::string_view bytes) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed too.
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape");
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

nb::object array_over(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) {
  using Owner = std::shared_ptr<const void>;
  const nb::capsule keeper(new Owner(std::move(owner)),
                           [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  return nb::ndarray<nb::numpy, u8, nb::ndim<1>>(const_cast<std::byte*>(bytes.data()), {bytes.size()}, keeper)
      .cast();
}

using runtime::Access;

AnyBuffer allocate_unspecified(const Device& device, u8 type, u64 length) {
  const std::shared_ptr<backend::Memory> memory =
      Access::state(device)->allocate(runtime::buffer_bytes({"a buffer"}, type_from(type), length));
  return Access::buffer({Access::state(device), memory, memory.get()}, type_from(type), 0, length);
}

namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    try {
      const SourceLocation& place = error.location();
      nb::object raised =
          nb::module_::import_("lockstep._errors")
              .attr("from_native")(text_of(error.code()), static_cast<int>(error.kind()),
                                   text_of(error.message()), text_of(error.fix()), text_of(place.file),
                                   place.line, place.column, text_of(error.what()));
      const auto* const failure = dynamic_cast<const runtime::LaunchFailure*>(&error);
      if (failure != nullptr && failure->context()) {
        const nb::handle context = static_cast<const PyObject*>(failure->context().get());
        raised = context[0](raised, context);
      }
      PyErr_SetObject(raised.type().ptr(), raised.ptr());
    } catch (nb::python_error& interruption) {
      interruption.restore();
    }
  }
}

void bind_memory(nb::module_& module) {
  nb::class_<AnyBuffer>(module, "Memory")
      .def_prop_ro("type", [](const AnyBuffer& self) { return static_cast<u8>(self.type()); })
      .def_prop_ro("size", &AnyBuffer::size)
      .def_prop_ro("address", &AnyBuffer::address)
      .def("overlaps",
           [](const AnyBuffer& self, const AnyBuffer& other) {
             const auto footprint = [](const AnyBuffer& buffer) {
               return runtime::Footprint(*runtime::Access::allocation(buffer)->device,
                                         runtime::Access::range(buffer));
             };
             return !self.empty() && !other.empty() && footprint(self).overlaps(footprint(other));
           })
      .def("slice", &AnyBuffer::slice)
      .def("reinterpret", [](const AnyBuffer& self, u8 type) { return self.reinterpret(type_from(type)); })
      .def("write",
           [](const AnyBuffer& self, nb::handle array) {
             if (Route* route = Route::current(); route != nullptr && route->write(self, array)) return;
             const HostBytes from(array);
             const Interruptible released;
             self.write({self.type(), from.as()});
           })
      .def("read", [](const AnyBuffer& self, nb::handle array) {
        if (Route* route = Route::current(); route != nullptr && route->read(array, self)) return;
        const HostBytes to(array, HostBytes::Use::Write);
        const Interruptible released;
        self.read({self.type(), to.as()});
      });
}

}  // namespace

void bind_devices(nb::module_& module) {
  bind_memory(module);
  const nb::call_guard<WithoutGil> released;
  const nb::call_guard<Interruptible> interruptible;
  nb::class_<Device>(module, "Device")
      .def_static(
          "open",
          [](const std::string& name, u32 threads) { return open_device(name, {.threads = threads}); },
          released)
      .def_static(
          "best_name",
          [](u32 threads) {
            constexpr Workload endless{.operations = 1e18};
            return std::string(open_device("auto", {.threads = threads, .workload = endless}).name());
          },
          released)
      .def_prop_ro("name", [](const Device& self) { return self.name(); })
      .def_prop_ro("description", [](const Device& self) { return text_of(self.traits().description); })
      .def_prop_ro("shares_host_memory",
                   [](const Device& self) { return Access::state(self)->shares_host_memory; })
      .def("zeros",
           [](const Device& self, u8 type, u64 length) {
             if (!Route::is_recording())
               return interruptibly([&] { return self.allocate(type_from(type), length); });
             const AnyBuffer buffer = interruptibly([&] { return allocate_unspecified(self, type, length); });
             fill(buffer, {buffer.type(), 0});
             return buffer;
           })
      .def("empty", &allocate_unspecified, interruptible)
      .def("wrap", [](const Device& self, u8 type, u64 address,
                      u64 length) { return self.wrap(type_from(type), address, length); })
      .def("copy", [](const Device& self, const AnyBuffer& to, const AnyBuffer& from) {
        if (Route* route = Route::current(); route != nullptr && route->copy(to, from)) return;
        const Interruptible released;
        CommandList(self).copy(to, from).submit();
      });

  module.def("list_devices", [] {
    const std::vector<DeviceListing> listings = interruptibly(list_devices);
    nb::list rows;
    for (const auto& [name, available, description] : listings)
      rows.append(nb::make_tuple(name, available, text_of(description)));
    return rows;
  });
  module.def("address_of",
             [](nb::handle array) { return reinterpret_cast<u64>(HostBytes(array).as().data()); });
  module.def("require_host_memory", &require_host_memory);
}

}  // namespace lockstep::python

NB_MODULE(_native, module) {
  using namespace lockstep::python;
  nb::set_leak_warnings(false);  // Open devices last as long as the process.
  nb::register_exception_translator(translate);
  module.attr("version") = LOCKSTEP_VERSION;
  bind_devices(module);
  bind_routes(module);
  bind_cuda(module);
  bind_recorder(module);
  bind_gpu_arguments(module);
  bind_queued_call(module);
  bind_dlpack(module);
  bind_kernels(module);
  bind_bundles(module);
  bind_plain_call(module);
  bind_plain_blocks(module);
  bind_library(module);
  bind_matcher(module);
  bind_datalog(module);
}
