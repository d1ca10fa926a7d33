// How the host calls generated code, and what that code calls back.
#pragma once

#include <lockstep/types.h>

namespace lockstep::cpu {

inline constexpr const char* entry_name = "lockstep_kernel";

/// For the rare vector that crosses the end of its array. `indices` and `values` hold one item a lane, and a
/// value takes `value_bytes` from its index on. Bytes past the end are read as 0 and not written.
using EdgeAccess = void (*)(std::byte* base, u32 length, const u32* indices, std::byte* values, u32 lanes,
                            u32 element_bytes, u32 value_bytes);

/// An `Argument` for each parameter follows this in memory.
struct LaunchHeader {
  std::array<u64, 3> groups;
  u32* trap;  ///< A trap stores its number plus 1.
  EdgeAccess load_at_edge;
  EdgeAccess store_at_edge;
};

struct Argument {
  std::byte* address;  ///< Even an empty buffer has one element that may be read.
  u64 value;           ///< A scalar's bits, or a buffer's length.
  u64 is_exclusive;    ///< Of an accumulator: no other thread updates it.
};

/// Runs the workgroups from `first_x` up to `end_x` of one row. With grid barriers that is one workgroup,
/// which owns the workspace for the whole launch, and runs up to its next barrier.
using Entry = void (*)(const LaunchHeader* header, std::byte* workspace, u32 first_x, u32 end_x, u32 y,
                       u32 z);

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
  u32 merged_invocations = 0;  ///< If not 0, `first_x` and `end_x` count runs of this many invocations.
  u32 is_resumable = 0;        ///< It has grid barriers that can be reached.
};

}  // namespace lockstep::cpu
