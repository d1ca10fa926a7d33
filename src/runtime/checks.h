// The rules for buffers, host arrays and scalars that every command shares.
#pragma once

#include "runtime/state.h"

namespace lockstep::runtime {

/// Names the thing that is checked, in a message: "the parameter `a`". Nothing is formatted unless a check
/// fails.
struct Subject {
  std::string_view role;
  std::string_view name = {};

  std::string text() const;
};

enum class Use : u8 { Read, Write };

void require_type(const Subject& subject, Type expected, Type given);
void require_length(const Subject& subject, u64 expected, u64 given);

/// The bytes of a buffer of this many elements, which must be of an element type and fewer than 2^32.
u64 buffer_bytes(const Subject& subject, Type type, u64 length);

/// The length of a host array, which must be aligned and hold whole elements.
u64 length_of(const Subject& subject, Type type, std::span<const std::byte> bytes);

/// The bytes of a buffer, which must be this device's and allow the use.
backend::Range range_on(const DeviceState& device, const Subject& subject, const AnyBuffer& buffer, Use use);

/// The same, where the host's elements must be of the buffer's type and length.
backend::Range range_for_transfer(const DeviceState& device, const AnyBuffer& buffer, Use use, Type host_type,
                                  std::span<const std::byte> host_bytes);

/// The bits of a scalar as `type`: its own, or an integer type that holds its value.
u64 scalar_as(const Subject& subject, Type type, Scalar scalar);

/// Where bytes lie, in a form that compares between host arrays, buffers and wrapped memory.
struct Footprint {
  const void* space = nullptr;  ///< Null for the host's memory.
  u64 begin = 0;
  u64 end = 0;

  Footprint() = default;
  explicit Footprint(std::span<const std::byte> host);
  Footprint(const DeviceState& device, const backend::Range& range);

  bool overlaps(const Footprint& other) const {
    return space == other.space && std::max(begin, other.begin) < std::min(end, other.end);
  }
};

}  // namespace lockstep::runtime
