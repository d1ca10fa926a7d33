// Size arithmetic that never wraps, and elements as little-endian bytes.
#pragma once

#include <lockstep/error.h>
#include <lockstep/types.h>

#include <bit>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

namespace lockstep {

static_assert(std::endian::native == std::endian::little, "devices and hosts share one byte order");

/// A C++ type that a buffer can hold.
template <class T>
concept Element = is_element(type_of<T>);

/// The element type of a vector, an array or a span.
template <class Array>
using ElementOf = std::remove_cvref_t<decltype(*std::data(std::declval<Array&>()))>;

/// A vector, an array or a span of elements.
template <class Array>
concept HostArray = Element<ElementOf<Array>> && requires(Array& array) { std::size(array); };

/// These throw `Error` if the result needs more than 64 bits. `what` names the size in the message.
u64 checked_add(u64 a, u64 b, std::string_view what = "a size");
u64 checked_multiply(u64 a, u64 b, std::string_view what = "a size");
u64 checked_round_up(u64 value, u64 multiple, std::string_view what = "a size");

/// The quotient rounded up, for any `value`. Throws `Error` if `divisor` is 0.
u64 ceil_divide(u64 value, u64 divisor);

/// How many elements `bytes` bytes hold. Throws `Error` if some are left over, or if the count is not
/// `expected`.
u64 element_count(u64 bytes, Type type, std::optional<u64> expected = std::nullopt);

template <HostArray Array>
std::vector<std::byte> pack(const Array& elements) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(elements));
  return {bytes.begin(), bytes.end()};
}

/// `bytes` needs no alignment, and must hold whole elements: exactly `length` of them, if that is given.
template <Element T>
std::vector<T> unpack(std::span<const std::byte> bytes, std::optional<u64> length = std::nullopt) {
  std::vector<T> elements(element_count(bytes.size(), type_of<T>, length));
  if (!bytes.empty()) std::memcpy(elements.data(), bytes.data(), bytes.size());
  return elements;
}

/// The bits of a scalar or an element, zero-extended.
template <class T>
  requires(type_of<T> != Type::Void)
u64 pack_scalar(T value) {
  u64 bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

}  // namespace lockstep
