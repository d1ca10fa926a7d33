#include "text/literal.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "ir/evaluate.h"

namespace lockstep::text {
namespace {

int base_of(std::string_view digits) {
  if (digits.starts_with("0x") || digits.starts_with("0X")) return 16;
  return digits.starts_with("0b") ? 2 : 10;
}

LiteralFault fault_of(std::from_chars_result result, std::string_view digits) {
  if (digits.empty() || result.ptr != digits.data() + digits.size()) return LiteralFault::Malformed;
  return result.ec == std::errc() ? LiteralFault::None : LiteralFault::OutOfRange;
}

LiteralBits integer_bits(std::string_view digits, int base, bool is_negative, Type type) {
  u64 magnitude = 0;
  const LiteralFault fault =
      fault_of(std::from_chars(digits.data(), digits.data() + digits.size(), magnitude, base), digits);
  if (fault != LiteralFault::None) return {0, fault};

  // Hexadecimal and binary digits spell bits, and so may set the sign bit.
  u64 largest = is_signed(type) && base == 10 ? all_ones(type) / 2 : all_ones(type);
  if (is_negative) largest = is_signed(type) ? all_ones(type) / 2 + 1 : 0;
  if (magnitude > largest) return {0, LiteralFault::OutOfRange};
  return {(is_negative ? 0 - magnitude : magnitude) & all_ones(type)};
}

template <class Float, class Bits>
LiteralBits float_bits(std::string_view digits, int base, bool is_negative) {
  Float value = 0;
  LiteralFault fault = LiteralFault::None;
  if (base == 2) {
    const LiteralBits whole = integer_bits(digits, base, false, Type::U64);
    value = static_cast<Float>(whole.bits);
    fault = whole.fault;
  } else {
    const auto format = base == 16 ? std::chars_format::hex : std::chars_format::general;
    fault = fault_of(std::from_chars(digits.data(), digits.data() + digits.size(), value, format), digits);
    if (base == 16 && fault == LiteralFault::None && !std::isfinite(value)) fault = LiteralFault::Malformed;
  }
  return {canonicalized(type_of<Float>, std::bit_cast<Bits>(is_negative ? -value : value)), fault};
}

template <class Float>
std::string float_text(Float value) {
  if (std::isnan(value)) return "nan";
  std::string text = fmt::format("{}", value);
  if (text.find_first_of(".ei") == std::string::npos) text += ".0";
  return text;
}

}  // namespace

bool Literal::is_float() const {
  if (computed != nullptr) return true;
  const char exponent = base_of(digits) == 16 ? 'p' : 'e';
  const auto marks_float = [&](char c) { return c == '.' || c == exponent || c == exponent - 'a' + 'A'; };
  return digits == "inf" || digits == "nan" || std::ranges::any_of(digits, marks_float);
}

Type Literal::default_type() const {
  if (is_float()) return Type::F32;
  return is_negative ? Type::I32 : Type::U32;
}

LiteralBits literal_bits(const Literal& literal, Type type) {
  if (literal.computed != nullptr) {
    const auto& [bits, error] = literal.computed->as(type);
    return {bits, error || !is_float(type) ? LiteralFault::OutOfRange : LiteralFault::None};
  }
  const int base = base_of(literal.digits);
  std::string digits(literal.digits.substr(base == 10 ? 0 : 2));
  std::erase(digits, '_');
  if (type == Type::F32) return float_bits<f32, u32>(digits, base, literal.is_negative);
  if (type == Type::F64) return float_bits<f64, u64>(digits, base, literal.is_negative);
  return integer_bits(digits, base, literal.is_negative, type);
}

std::string literal_text(Type type, u64 bits) {
  if (type == Type::Bool) return bits != 0 ? "true" : "false";
  if (type == Type::F32) return float_text(std::bit_cast<f32>(static_cast<u32>(bits)));
  if (type == Type::F64) return float_text(std::bit_cast<f64>(bits));
  if (is_signed(type)) return std::to_string(sign_extended(type, bits));
  // Large unsigned numbers are mostly masks and hash constants.
  constexpr u64 first_in_hex = (u64{1} << 24) - 1;
  return bits < first_in_hex ? std::to_string(bits) : fmt::format("0x{:X}", bits);
}

}  // namespace lockstep::text
