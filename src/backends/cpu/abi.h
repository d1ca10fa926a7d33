// How the host calls generated code, and what that code calls back.
#pragma once

#include <lockstep/program.h>

namespace lockstep::cpu {

inline constexpr const char* entry_name = "lockstep_kernel";

/// For the rare vector that crosses the end of its array. `indices` and `values` hold one item a lane, and a
/// value takes `value_bytes` from its index on. Bytes past the end are read as 0 and not written.
using EdgeAccess = void (*)(std::byte* base, u32 length, const u32* indices, std::byte* values, u32 lanes,
                            u32 element_bytes, u32 value_bytes);

/// A thread spends fuel as it works, about one unit for an instruction, and polls when none is left. That is
/// a few thousand times a second, and still several times if every access misses the caches.
inline constexpr u64 full_fuel = u64{1} << 21;

/// Not 0 if the launch is to stop. The generated code then returns at once.
using Poll = u32 (*)(void* context) noexcept;

/// Each thread has its own. An `Argument` for each parameter follows it in memory.
struct LaunchHeader {
  std::array<u64, 3> groups;
  u32* trap;  ///< A trap stores its number plus 1.
  EdgeAccess load_at_edge;
  EdgeAccess store_at_edge;
  Poll poll;
  void* poll_context;
  u64 fuel;
  u32 stops = 0;  ///< The last poll's answer.
};

struct Argument {
  std::byte* address;  ///< Even an empty buffer has one element that may be read.
  u64 value;           ///< A scalar's bits, or a buffer's length.
  u64 is_exclusive;    ///< Of a buffer that may have copies: no other thread updates it.
};

/// Runs the workgroups from `first_x` up to `end_x` in the rows from `first_y` up to `end_y`. With grid
/// barriers that is one workgroup, which owns the workspace for the whole launch, and runs up to its next
/// barrier.
using Entry = void (*)(LaunchHeader* header, std::byte* workspace, u32 first_x, u32 end_x, u32 first_y,
                       u32 end_y, u32 z);

/// With grid barriers, the workspace starts with a `u32` that says where to resume.
inline constexpr u32 not_started = 0;
inline constexpr u32 finished = ~u32{0};

inline constexpr u32 workspace_alignment = 64;

constexpr u64 aligned(u64 bytes) {
  return (bytes + workspace_alignment - 1) / workspace_alignment * workspace_alignment;
}

/// What the host must know of the code.
struct CodeFacts {
  u64 workspace_bytes = 0;
  u64 workgroup_fuel = 0;  ///< What the host spends for each workgroup, beside what its long loops spend.
  Extent workgroup;        ///< The one that the code runs, which may differ from the one that was written.
  u32 row_axis = 0;        ///< The written axis that has traded places with x.
  u32 is_resumable = 0;    ///< It has grid barriers that can be reached.
  u32 holds_a_row = 0;     ///< One workgroup holds a whole row of the launch.
};

}  // namespace lockstep::cpu
