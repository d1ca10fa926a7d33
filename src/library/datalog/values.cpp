#include "library/datalog/values.h"

#include <fmt/core.h>

#include <bit>
#include <charconv>
#include <cmath>

#include "library/datalog/codes.h"

namespace lockstep::datalog {
namespace {

template <class Real>
std::optional<f64> parse_real(std::string_view text) {
  Real value = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (fault != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

[[noreturn]] void refuse_more(std::string_view things) {
  throw Error(codes::datalog_limit, fmt::format("the program makes more than 2^32 {}", things),
              "bound the recursion that makes them.");
}

}  // namespace

std::size_t Interner::slot_of(std::string_view text) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = std::hash<std::string_view>()(text) & mask;
  while (slots_[slot] != none && (*this)[slots_[slot]] != text) slot = (slot + 1) & mask;
  return slot;
}

u32 Interner::add(std::string_view text) {
  const std::size_t slot = slot_of(text);
  if (slots_[slot] != none) return slots_[slot];
  const u32 number = size();
  if (number + 1 == none) refuse_more("symbols");
  bytes_.append(text);
  offsets_.push_back(bytes_.size());
  slots_[slot] = number;
  if (u64{size()} * 2 > slots_.size()) {
    slots_.assign(slots_.size() * 2, none);
    for (u32 old = 0; old < size(); ++old) slots_[slot_of((*this)[old])] = old;
  }
  return number;
}

Words::Words(const AnyBuffer& buffer) : is_wide_(buffer.type() == Type::U64) {
  resize(buffer.size());
  if (!buffer.empty()) buffer.read(is_wide_ ? WritableHostSpan(wide_) : WritableHostSpan(narrow_));
}

f64 Values::as_float(u64 word) const {
  return word_bits_ == 64 ? std::bit_cast<f64>(word) : std::bit_cast<f32>(static_cast<u32>(word));
}

u64 Values::from_float(f64 value) const {
  if (std::isnan(value)) return word_bits_ == 64 ? 0x7FF8000000000000 : 0x7FC00000;
  const u64 word = word_bits_ == 64 ? std::bit_cast<u64>(value) : std::bit_cast<u32>(static_cast<f32>(value));
  return word == u64{1} << (word_bits_ - 1) ? 0 : word;
}

std::optional<u64> Values::from_integer(Kind kind, bool is_negative, u64 magnitude) const {
  const u64 sign_bit = u64{1} << (word_bits_ - 1);
  const u64 most_positive = kind == Kind::Number ? sign_bit - 1 : wrap(~u64{0});
  const u64 most_negative = kind == Kind::Number ? sign_bit : 0;
  if (magnitude > (is_negative ? most_negative : most_positive)) return std::nullopt;
  return wrap(is_negative ? 0 - magnitude : magnitude);
}

std::optional<u64> Values::parse_number(Kind kind, std::string_view text) const {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.starts_with('-')) return std::nullopt;
  const int base = text.starts_with("0x") ? 16 : text.starts_with("0b") ? 2 : 10;
  if (kind == Kind::Float && base == 10) {
    const std::optional<f64> value = word_bits_ == 64 ? parse_real<f64>(text) : parse_real<f32>(text);
    return value ? std::optional(from_float(is_negative ? -*value : *value)) : std::nullopt;
  }
  if (base != 10) text.remove_prefix(2);
  u64 magnitude = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), magnitude, base);
  if (fault != std::errc() || end != text.data() + text.size()) return std::nullopt;
  if (kind == Kind::Float) return from_float((is_negative ? -1.0 : 1.0) * static_cast<f64>(magnitude));
  // Hexadecimal and binary digits may set the sign bit.
  return from_integer(base != 10 && !is_negative ? Kind::Unsigned : kind, is_negative, magnitude);
}

void Values::append_number(std::string& to, Kind kind, u64 word) const {
  std::array<char, 32> digits{};
  char* const first = digits.data();
  char* const last = first + digits.size();
  if (kind == Kind::Float) {
    const int precision = word_bits_ == 64 ? 17 : 9;
    to.append(first, std::to_chars(first, last, as_float(word), std::chars_format::general, precision).ptr);
  } else {
    to.append(first, kind == Kind::Number ? std::to_chars(first, last, as_number(word)).ptr
                                          : std::to_chars(first, last, word).ptr);
  }
}

std::string_view Values::spell(std::span<const u64> fields) const {
  spelling_.clear();
  const auto append = [&](u64 word) {
    spelling_.append(reinterpret_cast<const char*>(&word), word_bits_ / 8);
  };
  append(fields.size());
  for (const u64 field : fields) append(field);
  return spelling_;
}

u64 Values::record(std::span<const u64> fields) {
  if (record_words().size() / (word_bits_ / 8) + fields.size() + 1 >= none) refuse_more("fields of records");
  return position_of(records_.add(spell(fields)));
}

std::optional<u64> Values::find_record(std::span<const u64> fields) const {
  const u32 number = records_.find(spell(fields));
  return number == none ? std::nullopt : std::optional(position_of(number));
}

u64 Values::field(u64 record, u32 index) const {
  const u32 bytes = word_bits_ / 8;
  u64 word = 0;
  if (record < none && (record + index + 1) * bytes <= record_words().size())
    std::memcpy(&word, record_words().data() + (record + index) * bytes, bytes);
  return word;
}

}  // namespace lockstep::datalog
