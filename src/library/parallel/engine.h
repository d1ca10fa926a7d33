// What all algorithms need while they record: their kernels, scratch memory, and the checks of their
// arguments.
#pragma once

#include <map>

#include "library/parallel/tuning.h"

namespace lockstep::parallel {

/// A generic argument of a kernel.
struct Generic {
  Generic(Type type) : text(name_of(type)) {}
  Generic(u32 number) : text(std::to_string(number)) {}
  Generic(bool truth) : text(truth ? "true" : "false") {}
  Generic(Reduction reduction) : Generic(static_cast<u32>(reduction)) {}

  std::string text;
};

/// An argument with its name in messages, such as "the flags".
struct Role {
  std::string_view name;
  const AnyBuffer& buffer;
};

/// Commands run one after another, so every call may use all of these.
enum class Scratch : u8 { Small, Status, Column, NarrowerColumn };

/// The `cost` of an element that a CPU handles on its own, and not in a vector.
inline constexpr u32 scalar_cost = 4;

class Engine {
 public:
  Engine(const Device& owner, const Tuning& sizes) : device(owner), tuning(sizes) {}

  const Kernel& kernel(std::string_view file, std::string_view name,
                       std::initializer_list<Generic> generics = {});

  /// Its contents are whatever the last user left.
  AnyBuffer scratch(Scratch slot, Type type, u64 length);
  u64 scratch_bytes() const;
  void release_scratch() { scratch_ = {}; }

  /// How many workgroups share this many elements, each of which takes about `cost` times as long as in a
  /// sum.
  u32 shares(u64 length, u32 cost = 1) const;

  /// Throws unless the list and the buffers are this device's, no buffer is too long, and no written one
  /// overlaps another argument. So no later command of the call is refused.
  void check_buffers(const CommandList& list, std::initializer_list<Role> read,
                     std::initializer_list<Role> written) const;
  bool is_same_memory(const AnyBuffer& a, const AnyBuffer& b) const;

  const Device device;
  const Tuning tuning;

 private:
  std::map<std::string, Kernel> kernels_;
  std::array<Buffer<u64>, 4> scratch_;
};

/// The kernels' `count` argument, which is empty where all elements are in use.
Buffer<u32> count_of(const Input& input);

/// Unsigned elements, so that they move unchanged and types of one width share a kernel.
AnyBuffer as_bits(const AnyBuffer& buffer);

/// How many tiles cover this many elements: at least one.
u32 tiles_for(u64 length, u64 tile);

/// Throws unless the elements are 32 or 64 bits wide.
void require_numbers(Role role);
void require_elements(Role role, bool is_suitable, std::string_view suitable);
void require_length(Role role, u64 length);
void require_shape(Role role, Type type, u64 length);

}  // namespace lockstep::parallel
