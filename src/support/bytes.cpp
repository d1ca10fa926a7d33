#include <fmt/core.h>
#include <lockstep/bytes.h>

#include "support/codes.h"

namespace lockstep {
namespace {

[[noreturn]] void refuse_overflow(std::string_view what, u64 a, char sign, u64 b) {
  throw Error(codes::size_arithmetic, fmt::format("{} overflows 64 bits: {} {} {}", what, a, sign, b),
              "use smaller sizes.");
}

}  // namespace

u64 checked_add(u64 a, u64 b, std::string_view what) {
  u64 sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) refuse_overflow(what, a, '+', b);
  return sum;
}

u64 checked_multiply(u64 a, u64 b, std::string_view what) {
  u64 product = 0;
  if (__builtin_mul_overflow(a, b, &product)) refuse_overflow(what, a, '*', b);
  return product;
}

u64 checked_round_up(u64 value, u64 multiple, std::string_view what) {
  return checked_multiply(ceil_divide(value, multiple), multiple, what);
}

u64 ceil_divide(u64 value, u64 divisor) {
  if (divisor == 0) {
    throw Error(codes::size_arithmetic, fmt::format("the size {} is divided by zero", value),
                "use a divisor of at least 1.");
  }
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

u64 element_count(u64 bytes, Type type, std::optional<u64> expected) {
  const u64 size = size_of(type);
  if (size == 0 || bytes % size != 0) {
    throw Error(codes::wrong_byte_count,
                fmt::format("{} bytes are no whole number of {} elements, of {} bytes each", bytes,
                            name_of(type), size),
                "check the element type, and that the data was not cut short.");
  }
  if (expected && *expected != bytes / size) {
    throw Error(
        codes::wrong_byte_count,
        fmt::format("{} bytes hold {} {} elements, not {}", bytes, bytes / size, name_of(type), *expected),
        "check the length, and that the data was not cut short or padded.");
  }
  return bytes / size;
}

}  // namespace lockstep
