// What the parts of `lockstep._native` share. That module is private: the Python files check every argument,
// and keep alive the memory that a buffer wraps.
#pragma once

#include <lockstep/device.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <chrono>

#include "runtime/interruption.h"

namespace lockstep::python {

namespace nb = nanobind;

void bind_devices(nb::module_& module);
void bind_bundles(nb::module_& module);
void bind_datalog(nb::module_& module);
void bind_cuda(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_routes(nb::module_& module);
void bind_recorder(nb::module_& module);
void bind_gpu_arguments(nb::module_& module);
void bind_queued_call(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_plain_call(nb::module_& module);
void bind_plain_blocks(nb::module_& module);
void bind_library(nb::module_& module);
void bind_matcher(nb::module_& module);

/// Lets other Python threads run while it lives.
class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* thread_;
};

/// The same, but now and then runs Python's signal handlers, even during a launch, and throws what they
/// raise.
class Interruptible final : WithoutGil, runtime::Interruption {
 public:
  /// Each time takes the GIL, which a busy thread gives up only after 5 ms.
  static constexpr std::chrono::milliseconds period{200};

 private:
  void throw_if_due() override;

  std::chrono::steady_clock::time_point due_ = std::chrono::steady_clock::now() + period;
};

/// What `work` gives, without the GIL.
template <class Work>
auto interruptibly(const Work& work) {
  const Interruptible released;
  return work();
}

/// The memory of a contiguous Python object, which cannot move or go while this lives.
class HostBytes {
 public:
  enum class Use : u8 { Read, Write };

  explicit HostBytes(nb::handle object, Use use = Use::Read);
  HostBytes(HostBytes&& other) noexcept : view_(std::exchange(other.view_, {})) {}
  ~HostBytes() { PyBuffer_Release(&view_); }

  template <class T = std::byte>
  std::span<T> as() const {
    return {static_cast<T*>(view_.buf), static_cast<std::size_t>(view_.len) / sizeof(T)};
  }

 private:
  Py_buffer view_{};
};

/// Python passes types and other enumerators as numbers.
inline Type type_from(u8 number) { return static_cast<Type>(number); }

inline Grid grid_of(nb::handle three) {
  return {nb::cast<u32>(three[0]), nb::cast<u32>(three[1]), nb::cast<u32>(three[2])};
}

inline std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// For a result that is about to be written in full.
AnyBuffer allocate_unspecified(const Device& device, u8 type, u64 length);

/// Bytes that are not UTF-8 become lone surrogates, as they do in Python's file names.
nb::str text_of(std::string_view bytes);

/// A NumPy array of `uint8` over these bytes, which holds on to `owner`.
nb::object array_over(std::span<const std::byte> bytes, std::shared_ptr<const void> owner);

template <class T>
nb::object array_of(std::vector<T> elements) {
  const auto kept = std::make_shared<std::vector<T>>(std::move(elements));
  return array_over(std::as_bytes(std::span(*kept)), kept);
}

}  // namespace lockstep::python
