// Programs as PTX, and how to launch the result. Needs no GPU.
#pragma once

#include <bitset>

#include "lower/pass_log.h"

namespace lockstep::cuda {

inline constexpr const char* entry_name = "lockstep_kernel";

/// How a launch tells of a failure, and learns of an earlier one. All are addresses that it may write to.
struct ControlArguments {
  u64 trap_address;     ///< A zeroed `u32`; a trap stores its number plus 1.
  u64 barrier_address;  ///< A zeroed `u64` in device memory, zero again after the launch. For grid barriers.
  /// A `u64`. A trap or a failed check stores the ticket in its lower half. A launch that finds anything but
  /// 0 or its ticket there sets the upper half, and does nothing else.
  u64 halt_address;
  u64 alarm_address;  ///< A `u32`, in which they store the ticket too.
  u64 ticket;         ///< Below 2^32. With 0, the launch runs whatever the halt word holds.
};

/// The entry takes 64-bit words: for each buffer its address and its length in elements, for each scalar its
/// bits, all in the program's order, and then these.
struct TrailingArguments {
  std::array<u64, 3> groups;  ///< The workgroups of the whole launch.
  std::array<u64, 3>
      first_block;  ///< Added to the block's index, for grids that take several driver launches.
  ControlArguments control;
};

/// Blocks are one-dimensional and use no dynamic shared memory.
struct BlockShape {
  u32 threads = 0;
  u32 merged_invocations =
      0;                 ///< If not 0, a block runs this many invocations along x, whatever their workgroups.
  u64 stacked_rows = 1;  ///< A block takes this many workgroups along y.

  /// The blocks that run a grid of workgroups.
  Extent blocks(Extent groups, Extent workgroup) const {
    groups.y = static_cast<u32>((groups.y + stacked_rows - 1) / stacked_rows);
    if (merged_invocations == 0) return groups;
    const u64 invocations = u64{groups.x} * workgroup.x;
    return {static_cast<u32>((invocations + merged_invocations - 1) / merged_invocations), groups.y,
            groups.z};
  }
};

/// What the code takes for granted. A launch for which that does not hold needs the code without assumptions.
struct Assumptions {
  bool has_short_buffers = false;  ///< None is longer than `longest_short_buffer`.
  std::bitset<256> is_aligned;  ///< For each parameter, whether it starts at a multiple of `widest_access`.
};

struct Ptx {
  std::string text;
  BlockShape shape;
  Assumptions assumptions;
};

inline constexpr u32 oldest_architecture = 70;
inline constexpr u32 widest_access = 16;  ///< In bytes.
/// In elements. `addresses.h` gives the reason.
inline constexpr u32 longest_short_buffer = (u32{1} << 31) - (1 << 20);

/// The pass list for CUDA. `architecture` is a compute capability such as 90. The program must be valid.
Ptx emit_ptx(const Program& program, u32 architecture, const lower::PassLog& log = {},
             bool may_assume = true);

}  // namespace lockstep::cuda
