// What the public handles point to. Each state holds its device first, so that the back end is destroyed
// last.
#pragma once

#include <lockstep/device.h>

#include <algorithm>
#include <atomic>

#include "runtime/block_cache.h"
#include "runtime/code_source.h"
#include "runtime/kernel_cache.h"
#include "runtime/lazy.h"
#include "runtime/table_cache.h"

namespace lockstep::runtime {

struct Recording;
struct DeferredKernel;

/// Lets a device hand runs on host arrays to another.
class Offload {
 public:
  virtual ~Offload() = default;
  /// The device that should finish this work sooner, if there is one. `is_loaded`: it has the kernel already.
  virtual std::optional<Device> faster_device(const Workload& work, bool is_loaded) = 0;
};

struct DeviceState {
  DeviceState(std::unique_ptr<backend::Backend> opened, const DeviceOptions& options);

  /// Null for 0 bytes. Gives up idle tables and blocks before it fails.
  std::shared_ptr<backend::Memory> allocate(u64 bytes);
  /// For the sum of allocations that are made before any is used. The host hands out pages only when they are
  /// touched, so each alone would seem to fit.
  void require_room(u64 bytes) const;
  /// Runs the commands, and checks what the back end says that it delivered.
  void submit(std::span<const backend::Command> commands) const;

  std::unique_ptr<backend::Backend> backend;
  backend::Memory* address_space;
  bool shares_host_memory;
  bool watches_logs;
  DeviceOptions options;
  KernelCache kernels;
  TableCache tables;
  BlockCache idle_blocks;
  std::unique_ptr<Offload> offload;  ///< Set, if at all, before the device is shared.
};

struct Allocation {
  std::shared_ptr<DeviceState> device;
  std::shared_ptr<const void> owner;
  backend::Memory* memory = nullptr;  ///< Null if there are no bytes.
  bool is_table = false;
  /// Only of a list that has room to grow: where the longest buffer on this memory ends, and where the room
  /// does, in bytes.
  std::shared_ptr<std::atomic<u64>> list_end{};
  u64 list_room = 0;
};

struct KernelState {
  KernelState(std::shared_ptr<DeviceState> owner, std::shared_ptr<const CodeSource> origin,
              const Program& loaded, bool always_splits);
  ~KernelState();

  /// Whether a launch of this grid is split at its grid barriers.
  bool splits(Extent groups) const;
  const lower::GridSplit& split() const;
  const backend::Executable& step() const;
  /// Loads this kernel's program, or another from the same source.
  std::unique_ptr<backend::Executable> load(const Program& valid) const;

  std::shared_ptr<DeviceState> device;
  std::shared_ptr<const CodeSource> source;
  Program program;
  const Plan* plan;  ///< Usually null. It lasts as long as the source.
  std::vector<Kernel> plan_kernels;
  std::unique_ptr<backend::Executable> executable;  ///< Null if every launch is split, deferred or planned.
  std::unique_ptr<const DeferredKernel> deferred;   ///< Null unless the program accumulates or has a list.
  u32 resident_groups = 0;
  mutable Lazy<lower::GridSplit> grid_split;
  mutable Lazy<std::unique_ptr<backend::Executable>> step_executable;
  mutable std::array<Lazy<Kernel>, 4> comparing_copies;  ///< For fixpoints, by the width of the elements.
  mutable Lazy<std::optional<Kernel>> offloaded;         ///< Nothing if the other device refuses the program.
  /// The lists and device memory of earlier runs, so that the next allocates nothing. Owned; null where
  /// taken.
  mutable std::array<std::atomic<Recording*>, 4> spare_recordings{};
};

Kernel load_kernel(const std::shared_ptr<DeviceState>& device, std::shared_ptr<const CodeSource> source,
                   const Program& program);

/// The way into the public handles.
struct Access {
  static const std::shared_ptr<DeviceState>& state(const Device& device) { return device.state_; }
  static const std::shared_ptr<const KernelState>& state(const Kernel& kernel) { return kernel.state_; }
  static const std::shared_ptr<Allocation>& allocation(const AnyBuffer& buffer) { return buffer.allocation_; }

  static backend::Range range(const AnyBuffer& buffer) {
    if (buffer.empty()) return {};
    return {buffer.allocation_->memory, buffer.offset_bytes_, buffer.size_bytes()};
  }

  static Device device(std::shared_ptr<DeviceState> state) { return Device(std::move(state)); }
  static Kernel kernel(std::shared_ptr<const KernelState> state) { return Kernel(std::move(state)); }

  static AnyBuffer buffer(Allocation allocation, Type type, u64 offset_bytes, u64 length) {
    AnyBuffer made(type);
    made.allocation_ = std::make_shared<Allocation>(std::move(allocation));
    made.offset_bytes_ = offset_bytes;
    made.length_ = length;
    return made;
  }

  static Results results(std::shared_ptr<const KernelState> kernel) { return Results(std::move(kernel)); }
  static void add_result(Results& results, u32 parameter, std::shared_ptr<void> vector,
                         const ArrayShape& shape) {
    const auto place = std::ranges::lower_bound(results.entries_, parameter, {}, &Results::Entry::parameter);
    results.entries_.insert(place, {parameter, std::move(vector), shape});
  }
  static void add_list(Results& results, u32 parameter, AnyBuffer list) {
    results.lists_.emplace_back(parameter, std::move(list));
  }
};

}  // namespace lockstep::runtime
