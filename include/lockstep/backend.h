// What a device must do to run Lockstep programs. The runtime checks every program, argument and range before a
// back end sees it. Any thread may call any method at any time.
#pragma once

#include <lockstep/program.h>

#include <variant>

namespace lockstep {

enum class DeviceKind : u8 { Reference, Cpu, Gpu };

/// What a device is, for people, for the kernel cache, and for libraries that choose a schedule.
struct Traits {
  std::string name;         ///< As `open_device` takes it: `cpu`, `cuda:0`.
  std::string description;  ///< The hardware.
  std::string driver;
  std::string target;  ///< All that `compile`'s output depends on, apart from the program. Empty: not worth caching.
  DeviceKind kind = DeviceKind::Cpu;
  u32 compute_units = 1;  ///< CPU threads, or a GPU's multiprocessors.
  u64 memory_bytes = 0;
};

namespace backend {

/// An allocation on a device, aligned to 64 bytes or more. Its contents start unspecified.
class Memory {
 public:
  virtual ~Memory() = default;
};

/// A program that is ready to launch.
class Executable {
 public:
  virtual ~Executable() = default;
  /// How many workgroups run at once: the grid of `threads(resident)`.
  virtual u32 resident_groups() const = 0;
  /// Whether one launch of this grid keeps the program's grid barriers. If not, the runtime splits the program.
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

}  // namespace backend
}  // namespace lockstep
