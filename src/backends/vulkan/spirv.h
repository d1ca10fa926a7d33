// Programs as SPIR-V for Vulkan 1.3, and how to launch the result. Needs no driver.
#pragma once

#include "backends/vulkan/profile.h"
#include "lower/gpu_threads.h"

namespace lockstep::vulkan {

/// A shader's arguments are 32-bit words: this header, and then in the program's order three for a buffer
/// (its address and its length in elements) and two for a scalar. The address of the pool follows, if the
/// shader has `pooled_bytes`.
struct ArgumentHeader {
  u64 status_address;  ///< Of a `Status`.
  u64 tables_address;  ///< Of the bytes that `pack_tables` gives.
  std::array<u32, 3> groups;
  std::array<u32, 3> first_block;  ///< Added to the block's index, for grids that take several dispatches.
  std::array<u32, 4> zeros{};  ///< The driver's compiler cannot know them. There is one for each `Hiding`.
};

inline constexpr u32 header_words = sizeof(ArgumentHeader) / sizeof(u32);
inline constexpr u32 most_argument_words = header_words + 3 * lower::most_parameters + 2;
/// These are push constants. The rest are a uniform buffer, at binding 0 of set 0.
inline constexpr u32 pushed_words = 32;

/// Zeros, unless a launch fails.
struct Status {
  u32 trap;  ///< Its number plus 1.
  u32 has_cut_a_loop;
};

/// The program's tables, after `zero_bytes` of zeros, which loads out of bounds read.
struct Tables {
  static constexpr u32 zero_bytes = 16;
  std::vector<std::byte> bytes;
  std::vector<u64> offsets;  ///< For each symbol.
};

Tables pack_tables(const ProgramData& program);

/// What the host must know of a module. A block is one of Vulkan's workgroups, and has one dimension.
struct ShaderFacts {
  u32 threads = 0;
  u32 merged_invocations = 0;  ///< If not 0, a block runs this many along x, whatever their workgroups.
  u32 stacked_rows = 1;        ///< A block takes this many workgroups along y.
  u32 shared_bytes = 0;
  /// If not 0, each thread of a dispatch keeps its local arrays in so many bytes of a pool in device memory.
  /// Such a dispatch has one dimension.
  u32 pooled_bytes = 0;
  Features features;
  bool needs_subgroups_of_32 = false;
  bool may_fail = false;  ///< It may write the `Status`.
};

struct Shader {
  std::vector<u32> words;
  ShaderFacts facts;
};

/// The pass list for Vulkan. The program must be valid. For one with grid barriers, the result is the step of
/// its split.
Shader emit_spirv(const Program& program, const Profile& profile = {}, const lower::PassLog& log = {});

}  // namespace lockstep::vulkan
