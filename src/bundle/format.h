// What a bundle holds, and its file.
//
// The file starts with `magic`. Then come, little-endian, a `u32` version, the `u64` length of the rest, and
// the rest's 128-bit XXH3. The rest is packed (`support/packing.h`): the fields of `Stored`, in order.
#pragma once

#include "lower/deferred_writes.h"
#include "lower/grid_split.h"
#include "runtime/plan.h"

namespace lockstep::bundle {

inline constexpr std::string_view magic = "lockstep bundle\n";

/// Raise it with any change to what is stored or to how the runtime calls the code.
inline constexpr u32 format_version = 1;

inline constexpr u64 most_bytes = u64{1} << 32;

/// A place in `Stored::programs`.
using ProgramId = u32;

/// A `lower::GridSplit`.
struct StoredSplit {
  ProgramId step = 0;
  lower::SplitLayout layout;
  std::optional<u32> most_launches;
};

/// A `lower::DeferredWrites`.
struct StoredDeferral {
  lower::Spreading spreading = lower::Spreading::Replicas;
  ProgramId main = 0;
  std::vector<lower::Channel> channels;
  std::vector<lower::List> lists;
  u32 units_of_a_workgroup = 0;
  std::vector<SymbolId> changed_inputs;
};

struct StoredPlan {
  std::vector<ProgramId> programs;
  runtime::Plan plan;  ///< Its own `programs` are filled in from those.
};

/// All that the compiler has made of one program.
struct Products {
  /// For each target, its back end's packed code. It is empty where the program is never launched as it is.
  std::vector<std::vector<std::byte>> code;
  std::optional<StoredSplit> split;
  std::vector<StoredDeferral> deferrals;
  std::optional<StoredPlan> plan;
};

struct Named {
  std::string name;
  ProgramId program = 0;
};

struct Stored {
  std::vector<Program> programs;
  std::vector<Products> products;  ///< For each program.
  std::vector<std::string> targets;
  std::vector<Named> kernels;
  std::vector<Named> helpers;
};

std::vector<std::byte> encode(const Stored& stored);

/// Throws `Error`, which names the file. The checksum tells damage, and the contents are otherwise trusted.
Stored decode(std::span<const std::byte> file, const std::string& file_name);

}  // namespace lockstep::bundle
