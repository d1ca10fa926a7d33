// What all algorithms need while they record commands: their kernels, their scratch memory, and the checks of
// their arguments.
#pragma once

#include "library/parallel/constants.h"
#include "library/parallel/tuning.h"

namespace lockstep::parallel {

using kit::Launch;
using kit::require_length;
using kit::Role;

/// The slots of scratch memory. Commands run one after another, so every call may use all of them.
enum class Scratch : u8 { Small, Status, Column, NarrowerColumn };

/// The `cost` of an element that a CPU handles on its own, and not in a vector.
inline constexpr u32 scalar_cost = 4;

class Engine {
 public:
  Engine(const Device& owner, const Tuning& sizes)
      : device(owner), tuning(sizes), kernels(owner, kernel_library()), scratch(owner) {}

  /// How many workgroups share this many elements, each of which takes about `cost` times as long as in a
  /// sum.
  u32 shares(u64 length, u32 cost = 1) const;

  /// Throws unless the list and the buffers are this device's, no buffer is too long, and no written one
  /// overlaps another argument. So no later command of the call is refused.
  void check_buffers(const CommandList& list, std::initializer_list<Role> read,
                     std::initializer_list<Role> written) const;
  bool is_same_memory(const AnyBuffer& result, const AnyBuffer& input) const;

  const Device device;
  const Tuning tuning;
  kit::KernelSet kernels;
  kit::ScratchPool scratch;
};

/// The kernels' `count` argument, which is empty where all elements are in use.
Buffer<u32> count_of(const Input& input);

/// Reinterprets the elements as unsigned, so that they move unchanged and types of one width share a kernel.
AnyBuffer as_bits(const AnyBuffer& buffer);

/// How many tiles cover this many elements: at least one.
u32 tiles_for(u64 length, u64 tile);

/// Throws unless the elements are 32 or 64 bits wide.
void require_numbers(Role role);
void require_elements(Role role, bool is_suitable, std::string_view suitable);
void require_shape(Role role, Type type, u64 length);
void require_reducible(Reduction reduction, Role values);

/// The values' type, unless the caller asks for the 64-bit sum of 32-bit integers.
Type result_type(Reduction reduction, Type values, Type asked);

}  // namespace lockstep::parallel
