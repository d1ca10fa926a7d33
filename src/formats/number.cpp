#include "formats/number.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cfenv>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>

#include "formats/codes.h"
#include "ir/evaluate.h"
#include "support/text.h"

namespace lockstep::formats {
namespace {

using Fault = NumberFault;

bool is_hex(std::string_view text) { return text.starts_with("0x") || text.starts_with("0X"); }

bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

template <class T, class... Base>
Fault read_all(std::string_view text, T& value, Base... base) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) return Fault::NotANumber;
  return error == std::errc() ? Fault::None : Fault::OutOfRange;
}

// `3.0` and `1.5e+03`, as NumPy and spreadsheets write integers. Works on the digits, so that it is exact.
Number read_whole_decimal(std::string_view text) {
  f64 ignored = 0;
  if (read_all(text, ignored) == Fault::NotANumber) return {0, Fault::NotANumber};
  if (!is_digit(text.front()) && text.front() != '.') return {0, Fault::NotWhole};

  i64 exponent = 0;
  if (const std::size_t e = text.find_first_of("eE"); e != std::string_view::npos) {
    std::string_view power = text.substr(e + 1);
    const bool negative = take_sign(power);
    u32 size = ~u32{0};
    read_all(power, size);
    exponent = negative ? -i64{size} : i64{size};
    text = text.substr(0, e);
  } else if (text.size() >= 5 && text.size() <= 7 && text.front() != '0' && text[text.size() - 4] == '.') {
    return {0, Fault::ThousandsPoint};
  }
  std::string digits(text);
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<i64>(digits.size() - point);
  }
  for (; digits.ends_with('0'); ++exponent) digits.pop_back();
  if (digits.empty()) return {};
  if (exponent < 0) return {0, Fault::NotWhole};
  digits.append(static_cast<std::size_t>(std::min<i64>(exponent, 20)), '0');
  Number number;
  number.fault = read_all(digits, number.bits);
  return number;
}

Number read_integer(std::string_view text, bool negative, Type type) {
  Number number;
  number.fault = is_hex(text) ? read_all(text.substr(2), number.bits, 16) : read_all(text, number.bits);
  if (number.fault == Fault::NotANumber) number = read_whole_decimal(text);
  if (number.fault != Fault::None) return number;
  const u64 largest = all_ones(type) >> (is_signed(type) ? 1 : 0);
  const u64 limit = !negative ? largest : (is_signed(type) ? largest + 1 : 0);
  if (number.bits > limit) return {0, Fault::OutOfRange};
  return {(negative ? 0 - number.bits : number.bits) & all_ones(type)};
}

// The C library, for what `from_chars` does not give: hexadecimal, underflow and directed rounding.
template <class Float>
std::optional<Float> read_with_libc(std::string_view text, int rounding) {
  static const auto c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string terminated(text);
  char* end = nullptr;
  std::fesetround(rounding);
  Float value;
  if constexpr (sizeof(Float) == 4) {
    value = strtof_l(terminated.c_str(), &end, c_locale);
  } else {
    value = strtod_l(terminated.c_str(), &end, c_locale);
  }
  std::fesetround(FE_TONEAREST);
  if (end != terminated.data() + terminated.size()) return std::nullopt;
  return value;
}

template <class Float, class Bits>
Number read_magnitude(std::string_view text) {
  Float value = 0;
  const Fault fault = is_hex(text) ? Fault::OutOfRange : read_all(text, value);
  if (fault != Fault::OutOfRange) return {std::bit_cast<Bits>(value), fault};
  const std::optional<Float> slow = read_with_libc<Float>(text, FE_TONEAREST);
  if (!slow) return {0, Fault::NotANumber};
  return {std::bit_cast<Bits>(*slow), std::isinf(*slow) ? Fault::OutOfRange : Fault::None};
}

// Rounding to `f32` and then again goes wrong only next to a tie. There the first rounding is redone to odd,
// which keeps the side of the tie that the text is on.
Number narrowed(std::string_view text, u64 single, Type type) {
  const auto is_finite = [](u64 bits) { return std::isfinite(std::bit_cast<f32>(static_cast<u32>(bits))); };
  if (single == 0 || !is_finite(single)) return {stored_bits(type, single)};
  if (stored_bits(type, single - 1) != stored_bits(type, single + 1)) {
    const u32 below = std::bit_cast<u32>(*read_with_libc<f32>(text, FE_DOWNWARD));
    const u32 above = std::bit_cast<u32>(*read_with_libc<f32>(text, FE_UPWARD));
    single = below == above ? below : below | 1;
  }
  const u64 bits = stored_bits(type, single);
  return {bits, is_finite(loaded_value(type, bits)) ? Fault::None : Fault::OutOfRange};
}

Number read_float(std::string_view text, bool negative, Type type) {
  Number number = type == Type::F64 ? read_magnitude<f64, u64>(text) : read_magnitude<f32, u32>(text);
  if (number.fault != Fault::None) return number;
  if (text.front() == 'n' || text.front() == 'N') return {canonical_nan(type)};
  if (size_of(type) == 2) number = narrowed(text, number.bits, type);
  if (negative) number.bits |= u64{1} << (bit_width(type) - 1);
  return number;
}

std::string range_of(Type type) {
  if (type == Type::F16) return "-65504 to 65504";
  if (is_float(type)) return type == Type::F64 ? "about -1.8e308 to 1.8e308" : "about -3.4e38 to 3.4e38";
  if (!is_signed(type)) return fmt::format("0 to {}", all_ones(type));
  return fmt::format("-{} to {}", all_ones(type) / 2 + 1, all_ones(type) / 2);
}

// As in 1'000, 1_000, 1.000.000, or with a no-break space.
bool has_digit_groups(std::string_view text) {
  for (const std::string_view separator : {"'", "_", ".", "\u00A0", "\u202F", "\u2019"}) {
    const std::size_t at = text.find(separator);
    if (at == 0 || at == std::string_view::npos || !is_digit(text[at - 1])) continue;
    const std::string_view group = text.substr(at + separator.size(), 3);
    const bool is_decimal_point = separator == "." && text.rfind('.') == at;
    if (!is_decimal_point && group.size() == 3 && std::ranges::all_of(group, is_digit)) return true;
  }
  return false;
}

}  // namespace

Number read_number(std::string_view text, Type type) {
  if (type == Type::Bool) {
    if (text == "true" || text == "1") return {1};
    return {0, text == "false" || text == "0" ? Fault::None : Fault::NotANumber};
  }
  constexpr std::string_view typeset_minus = "\u2212";
  const bool is_typeset = text.starts_with(typeset_minus);
  if (is_typeset) text.remove_prefix(typeset_minus.size());
  const bool negative = is_typeset || take_sign(text);
  if (text.empty() || text.front() == '-') return {0, Fault::NotANumber};
  return is_float(type) ? read_float(text, negative, type) : read_integer(text, negative, type);
}

bool is_failed_cell(std::string_view text) {
  return std::ranges::any_of(std::array{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!",
                                        "#SPILL!", "#CALC!", "#ERROR!"},
                             [&](const char* mark) { return text.starts_with(mark); });
}

bool is_missing_mark(std::string_view text) {
  constexpr std::array marks = {"na", "n/a", "<na>", "nat", "nil", "null", "none", "missing", "undefined"};
  return is_failed_cell(text) ||
         std::ranges::any_of(marks, [&](const char* mark) { return is_word(text, mark); });
}

bool is_word(std::string_view text, std::string_view word) {
  return std::ranges::equal(text, word, {}, [](char c) { return c >= 'A' && c <= 'Z' ? c | 0x20 : c; });
}

std::string missing_number_fix(Type type) {
  return is_float(type) ? "fill in the missing number, or write `nan`." : "fill in the missing number.";
}

Error number_error(NumberFault fault, std::string_view text, Type type, SourceLocation location) {
  const std::string quoted = in_quotes(text);
  if (type == Type::Bool) {
    return {codes::bad_number, quoted + " is not a bool", "write `true` or `false`.", std::move(location)};
  }
  if (fault == Fault::OutOfRange) {
    return {codes::number_out_of_range, fmt::format("{} is out of range for {}", quoted, name_of(type)),
            fmt::format("use a number from {}, or a parameter of a wider type.", range_of(type)),
            std::move(location)};
  }
  if (fault == Fault::ThousandsPoint) {
    return {codes::ambiguous_number,
            fmt::format("the point in {} may be a decimal mark or a thousands separator", quoted),
            fmt::format("write {} values as digits alone.", name_of(type)), std::move(location)};
  }
  if (fault == Fault::NotWhole) {
    return {codes::bad_number, fmt::format("{} is not a whole number, as {} needs", quoted, name_of(type)),
            "round the number, or use a parameter of a float type.", std::move(location)};
  }
  if (is_missing_mark(text)) {
    return {codes::bad_number, quoted + " is not a number, but marks a missing one", missing_number_fix(type),
            std::move(location)};
  }
  if (has_digit_groups(text)) {
    return {codes::bad_number, quoted + " has thousands separators", "write numbers without them.",
            std::move(location)};
  }
  return {codes::bad_number, fmt::format("{} is not a number of type {}", quoted, name_of(type)),
          fmt::format("write numbers such as {}; in a file, `#` makes the rest of a line a comment.",
                      is_float(type) ? "`-1.5`, `2e-3`, `0x1.8p3`, `inf` or `nan`" : "`12` or `0xFF`"),
          std::move(location)};
}

}  // namespace lockstep::formats
