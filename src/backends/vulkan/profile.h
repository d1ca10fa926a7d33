// What code generation knows about a device. The defaults assume the least.
#pragma once

#include <bitset>

#include "lower/exact_floats.h"

namespace lockstep::vulkan {

/// What some programs need, and Vulkan 1.3 does not promise.
enum class Feature : u8 {
  Float64,
  Int8,
  Int16,
  Storage8,
  Storage16,
  BufferAtomics64,
  SharedAtomics64,
  SpecialValues32,
  SpecialValues64,
  NearestEven32,
  NearestEven64,
};

/// As the specification spells them.
inline constexpr std::array<std::string_view, 11> feature_names = {
    "shaderFloat64",
    "shaderInt8",
    "shaderInt16",
    "storageBuffer8BitAccess",
    "storageBuffer16BitAccess",
    "shaderBufferInt64Atomics",
    "shaderSharedInt64Atomics",
    "shaderSignedZeroInfNanPreserveFloat32",
    "shaderSignedZeroInfNanPreserveFloat64",
    "shaderRoundingModeRTEFloat32",
    "shaderRoundingModeRTEFloat64",
};

using Features = std::bitset<feature_names.size()>;

constexpr std::size_t bit_of(Feature feature) { return static_cast<std::size_t>(feature); }

struct Profile {
  lower::FloatUnit floats;
  bool asks_for_f32_subnormals = false;  ///< With the execution mode `DenormPreserve`.
  bool asks_for_f64_subnormals = false;
  /// Subgroups can be made full and 32 wide, and rejoin after a branch.
  bool has_subgroups_of_32 = false;
  /// After some number of passes in all, every loop ends at once.
  bool cuts_loops = true;
  /// Its compiler takes `x * 0` for 0 or `x + 0` for `x`, whatever the module says.
  bool folds_zeros = true;
  /// Each comparison gets an operand that its compiler cannot relate to any other. This is slower.
  bool hides_comparisons = false;
  /// It gains from unrolled loops and several invocations a thread. A software driver only compiles longer.
  bool is_hardware = false;
};

}  // namespace lockstep::vulkan
