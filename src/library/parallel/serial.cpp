#include "library/parallel/serial.h"

#include "support/float_mode.h"

namespace lockstep::parallel::serial {
namespace {

/// Every finite `f64` is a 53-bit integer times 2^e, for an e from here up.
constexpr int lowest_exponent = -1074 - 52;
constexpr int positions = 2300;

/// The binary digits of the sum of `sign` times each value, lowest first, or nothing if that is negative.
std::optional<std::vector<bool>> binary_sum(std::span<const f64> values, int sign) {
  __extension__ using Wide = __int128;
  std::vector<Wide> columns(positions);
  for (const f64 value : values) {
    int exponent = 0;
    const auto integer = static_cast<i64>(std::ldexp(std::frexp(value, &exponent), 53));
    columns[exponent - 53 - lowest_exponent] += Wide{sign} * integer;
  }
  std::vector<bool> digits;
  Wide carry = 0;
  for (const Wide column : columns) {
    digits.push_back(((carry + column) & 1) != 0);
    carry = (carry + column) >> 1;
  }
  return carry < 0 ? std::nullopt : std::optional(digits);
}

f64 rounded(const std::vector<bool>& digits, Type type) {
  int top = positions - 1;
  while (top > 0 && !digits[top]) --top;
  const int last = type == Type::F32 ? std::max(top - 23, -149 - lowest_exponent)
                                     : std::max(top - 52, -1074 - lowest_exponent);
  u64 kept = 0;
  for (int at = top; at >= last; --at) kept = 2 * kept + (digits[at] ? 1 : 0);
  const bool is_past_tie =
      std::find(digits.begin(), digits.begin() + last - 1, true) != digits.begin() + last - 1;
  if (digits[last - 1] && (is_past_tie || kept % 2 == 1)) ++kept;
  const f64 magnitude = std::ldexp(static_cast<f64>(kept), last + lowest_exponent);
  const bool overflows = type == Type::F32 && magnitude > std::numeric_limits<f32>::max();
  return overflows ? std::numeric_limits<f64>::infinity() : magnitude;
}

}  // namespace

f64 exact_sum(std::span<const f64> values, Type result) {
  const DefaultFloatMode mode;
  f64 special = 0;
  for (const f64 value : values) special += std::isfinite(value) ? 0 : value;
  if (special != 0) return special;
  if (const auto digits = binary_sum(values, 1)) return rounded(*digits, result);
  return -rounded(binary_sum(values, -1).value(), result);
}

std::vector<u32> combine_sets(SetOperation operation, std::span<const u32> a, std::span<const u32> b) {
  std::vector<u32> result(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::array words = {a[i] & b[i], a[i] | b[i], a[i] ^ b[i], a[i] & ~b[i]};
    result[i] = words[static_cast<std::size_t>(operation)];
  }
  return result;
}

std::vector<u32> to_indices(std::span<const u32> set) {
  std::vector<u32> indices;
  for (u32 index = 0; index < set.size() * 32; ++index) {
    if ((set[index / 32] >> index % 32 & 1) != 0) indices.push_back(index);
  }
  return indices;
}

std::vector<u32> from_indices(std::span<const u32> indices, u32 words) {
  std::vector<u32> set(words);
  for (const u32 index : indices) {
    if (index / 32 < words) set[index / 32] |= 1U << index % 32;
  }
  return set;
}

}  // namespace lockstep::parallel::serial
