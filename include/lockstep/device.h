// Opening devices, and putting programs and data on them.
#pragma once

#include <lockstep/backend.h>
#include <lockstep/kernel.h>

namespace lockstep {

namespace runtime {
struct DeviceState;
}  // namespace runtime

struct BufferRequest {
  Type type;
  u64 length;
};

/// A handle to an open device. Copies are cheap and equal, and any thread may use one at any time.
class Device {
 public:
  /// For a back end that is not registered.
  explicit Device(std::unique_ptr<backend::Backend> backend, const DeviceOptions& options = {});

  // No move, so that no handle is ever empty.
  Device(const Device&) = default;
  Device& operator=(const Device&) = default;
  friend bool operator==(const Device&, const Device&) = default;

  const Traits& traits() const;
  const std::string& name() const { return traits().name; }
  const DeviceOptions& options() const;
  /// Whether kernels can use the host's arrays where they are, through `wrap`.
  bool shares_host_memory() const;

  /// Validates the program, and takes its code from the kernel cache or compiles it as it is written.
  Kernel load(const Program& program) const;

  /// A buffer of zeros.
  AnyBuffer allocate(Type type, u64 length) const;
  template <Element T>
  Buffer<T> allocate(u64 length) const {
    return Buffer<T>(allocate(type_of<T>, length));
  }
  /// All of these buffers, or an error and none.
  std::vector<AnyBuffer> allocate_all(std::span<const BufferRequest> requests) const;

  /// A buffer with a copy of these elements.
  AnyBuffer upload(HostSpan elements) const;
  template <HostArray Array>
  Buffer<ElementOf<Array>> upload(const Array& elements) const {
    return Buffer<ElementOf<Array>>(upload(HostSpan(elements)));
  }

  /// A read-only buffer with these elements, which is uploaded only if the table cache lacks them under this
  /// tag.
  AnyBuffer table(std::string_view tag, HostSpan elements) const;
  template <HostArray Array>
  Buffer<ElementOf<Array>> table(std::string_view tag, const Array& elements) const {
    return Buffer<ElementOf<Array>>(table(tag, HostSpan(elements)));
  }

  /// A buffer over memory that is on this device already (on the CPU: any of the host's), without a copy. The
  /// memory must outlast the buffer, which holds on to `owner` until then.
  AnyBuffer wrap(Type type, u64 address, u64 length, std::shared_ptr<const void> owner = nullptr) const;

  /// Gives the memory of released buffers back to a GPU's driver, for other libraries and processes.
  void release_idle_memory() const;

 private:
  friend runtime::Access;
  explicit Device(std::shared_ptr<runtime::DeviceState> state) : state_(std::move(state)) {}

  std::shared_ptr<runtime::DeviceState> state_;
};

/// Opens `reference`, `cpu`, `cuda[:N]`, `vulkan[:N]`, a registered back end, or `auto`.
///
/// With `options.workload`, `auto` is the device that should finish that work first, start-up counted.
/// Without it, `auto` is the CPU, but hands each `Kernel::run` on host arrays to a GPU if that should be
/// sooner.
Device open_device(std::string_view name = "auto", const DeviceOptions& options = {});

/// Every device, and why each absent one is absent. Starts none of them.
std::vector<DeviceListing> list_devices();

/// Prepares a program for a device, by whichever route should run it fastest.
Kernel compile(const Device& device, const Program& program);

/// Estimates the work of running a program `launches` times on one copy of these arguments.
Workload estimate_workload(const Program& program, std::span<const Argument> arguments, u64 launches = 1);

}  // namespace lockstep
