// What a device must do to run Lockstep programs. The runtime checks every program, argument and range before
// a back end sees it. Any thread may call any method at any time.
#pragma once

#include <lockstep/program.h>

#include <functional>
#include <variant>

namespace lockstep {

enum class DeviceKind : u8 { Reference, Cpu, Gpu };

/// What a device is, for people, for the kernel cache, and for libraries that choose a schedule.
struct Traits {
  std::string name;         ///< As `open_device` takes it: `cpu`, `cuda:0`.
  std::string description;  ///< The hardware.
  std::string driver;
  std::string
      target;  ///< All that `compile`'s output depends on, apart from the program. Empty: not worth caching.
  DeviceKind kind = DeviceKind::Cpu;
  u32 compute_units = 1;  ///< CPU threads, or a GPU's multiprocessors.
  u64 memory_bytes = 0;
  /// A GPU that a driver imitates on the CPU. It uses the host's memory, and pays in full for idle
  /// invocations.
  bool is_software = false;
};

/// How much work a job is, so that `auto` can tell which device will finish it first.
struct Workload {
  double operations = 0;      ///< Instructions, summed over all invocations of all launches.
  double memory_bytes = 0;    ///< Read or written by all launches.
  double transfer_bytes = 0;  ///< To be moved between the host and a device with its own memory.
};

struct DeviceOptions {
  u32 threads = 0;      ///< The most CPU threads to use. 0: as many as the process may run.
  u64 step_budget = 0;  ///< The most steps of one launch on the interpreter. 0: the interpreter's default.
  /// Where compiled kernels are kept. Empty: `LOCKSTEP_CACHE_DIR`, or else `lockstep` in the user's cache
  /// folder.
  std::string cache_folder;
  u64 kernel_cache_bytes = u64{256} << 20;  ///< The bound on that folder. 0 turns the kernel cache off.
  u64 table_cache_bytes = u64{256} << 20;   ///< The bound on the tables that `Device::table` keeps.
  std::optional<Workload> workload;         ///< What `auto` chooses by.
  bool split_grid_barriers = false;  ///< Splits into launches even where one launch would keep the barriers.
};

/// A line of `list_devices`.
struct DeviceListing {
  std::string name;
  bool available = false;
  std::string description;  ///< The hardware, or why the device is unavailable.
};

namespace backend {

/// An allocation on a device, aligned to 64 bytes or more.
class Memory {
 public:
  virtual ~Memory() = default;
  /// Where it starts in `Backend::address_space`, if the back end has one.
  virtual u64 address() const { return 0; }
  /// Whether it was all zeros when it was allocated. If not, its contents start unspecified.
  virtual bool starts_zeroed() const { return false; }
};

/// A program that is ready to launch.
class Executable {
 public:
  virtual ~Executable() = default;
  /// How many workgroups run at once: the grid of `threads(resident)`.
  virtual u32 resident_groups() const = 0;
  /// Whether one launch of this grid keeps the program's grid barriers. If not, the runtime splits the
  /// program.
  virtual bool keeps_grid_barriers(Extent groups) const = 0;
};

/// Bytes of an allocation. The offset is a multiple of the element size.
struct Range {
  Memory* memory = nullptr;  ///< May be null if `bytes` is 0.
  u64 offset = 0;
  u64 bytes = 0;
};

/// What a launch binds to one parameter.
struct Binding {
  Range range;
  u64 value = 0;  ///< A scalar's bits, zero-extended, or a buffer's length in elements.
};

struct Fill {
  Range to;
  u64 pattern;
  u32 pattern_bytes;  ///< 1, 2, 4 or 8.
};

struct Upload {
  Range to;
  const std::byte* from;
};

/// Zeroes the `out` and `scratch` buffers, then runs the program.
struct Launch {
  const Executable* executable;
  std::span<const Binding> bindings;  ///< One for each parameter.
  Extent groups;
};

/// The ranges are equally long and do not overlap.
struct Copy {
  Range to;
  Range from;
};

struct Read {
  std::byte* to;
  Range from;
};

using Command = std::variant<Fill, Upload, Launch, Copy, Read>;

/// Where a back end says which results it has delivered. The runtime holds that against what it asked for.
class Receipt {
 public:
  virtual ~Receipt() = default;
  /// Call this once for each `Read`, in order, with the number of bytes delivered, before the submission
  /// ends.
  virtual void add_read(u64 bytes) noexcept = 0;
};

/// Commands that may still be running. The runtime calls `wait` exactly once before it destroys this.
class Pending {
 public:
  virtual ~Pending() = default;
  /// Whether `wait` would return without waiting for the device.
  virtual bool is_done() = 0;
  /// Ends the submission, and throws what `Backend::submit` would have thrown.
  virtual void wait() = 0;
};

/// One device. It outlives the memory, executables and submissions that it makes.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const Traits& traits() const = 0;

  /// Code for a valid program, which another process with the same `Traits::target` may load.
  virtual std::vector<std::byte> compile(const Program& program) = 0;
  /// `code` is `compile`'s result for this program, or for one that differs in names and positions alone. It
  /// is valid only during the call.
  virtual std::unique_ptr<Executable> load(const Program& program, std::span<const std::byte> code) = 0;

  /// `bytes` is not 0. Throws `Error` if memory is short.
  virtual std::unique_ptr<Memory> allocate(u64 bytes) = 0;

  /// All of the device's memory as one allocation whose offsets are addresses, or null if it has no such
  /// thing. Memory that others own is used through it.
  virtual Memory* address_space() { return nullptr; }
  /// Whether `address_space` is the host's, so that kernels can use the caller's arrays where they are.
  virtual bool shares_host_memory() const { return false; }

  /// Runs the commands in order, after all that were started earlier, and waits. Should not allocate. Ranges
  /// may be empty. A trap skips the later commands and throws `Program::trap_error`.
  virtual void submit(std::span<const Command> commands, Receipt& receipt) = 0;

  /// The same without the wait. The arguments, and all that they point to, stay valid until `Pending::wait`
  /// ends. Null means that the commands have run already.
  virtual std::unique_ptr<Pending> start(std::span<const Command> commands, Receipt& receipt) {
    submit(commands, receipt);
    return nullptr;
  }
};

/// Opens the device that `open_device` calls `NAME:index`, or `NAME` for index 0. Throws `Error` if it is
/// absent.
using Factory = std::function<std::unique_ptr<Backend>(u32 index, const DeviceOptions& options)>;

}  // namespace backend

/// Makes a back end known to `open_device` and `list_devices`. The name must be new and hold no colon.
void register_backend(const std::string& name, const std::string& description, backend::Factory factory);

}  // namespace lockstep
