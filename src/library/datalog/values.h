// Values on the host. Each is the bits of one word, zero-extended. Symbols and records are numbered in the
// order of their first use.
#pragma once

#include <lockstep/datalog.h>

#include <utility>

namespace lockstep::datalog {

inline constexpr u32 none = ~u32{0};

/// Numbers byte strings, and keeps them back to back.
class Interner {
 public:
  u32 size() const { return static_cast<u32>(offsets_.size() - 1); }
  /// The view lasts until the next `add`.
  std::string_view operator[](u32 number) const {
    return bytes().substr(offsets_[number], offsets_[number + 1] - offsets_[number]);
  }
  u64 offset_of(u32 number) const { return offsets_[number]; }
  std::string_view bytes() const { return bytes_; }

  /// Gives `none` for a string that it does not have.
  u32 find(std::string_view text) const { return slots_[slot_of(text)]; }
  u32 add(std::string_view text);

 private:
  std::size_t slot_of(std::string_view text) const;

  std::string bytes_;
  std::vector<u64> offsets_ = {0};
  std::vector<u32> slots_ = std::vector<u32>(16, none);
};

/// Words of either width, laid out as a device reads them.
class Words {
 public:
  explicit Words(u32 word_bits) : is_wide_(word_bits == 64) {}
  /// Reads a buffer.
  explicit Words(const AnyBuffer& buffer);

  u64 size() const { return is_wide_ ? wide_.size() : narrow_.size(); }
  u64 operator[](u64 index) const { return is_wide_ ? wide_[index] : narrow_[index]; }
  void push_back(u64 word) { is_wide_ ? wide_.push_back(word) : narrow_.push_back(static_cast<u32>(word)); }
  void resize(u64 size) { is_wide_ ? wide_.resize(size) : narrow_.resize(size); }
  HostSpan span() const { return is_wide_ ? HostSpan(wide_) : HostSpan(narrow_); }

 private:
  bool is_wide_;
  std::vector<u32> narrow_;
  std::vector<u64> wide_;
};

/// The count is kept apart, because a tuple may have no columns.
struct Tuples {
  Words words;
  u64 count = 0;
};

class Values {
 public:
  static constexpr u64 nil = 0;

  explicit Values(u32 word_bits) : word_bits_(word_bits) {}

  u32 word_bits() const { return word_bits_; }
  Type word_type() const { return word_bits_ == 64 ? Type::U64 : Type::U32; }
  u64 wrap(u64 bits) const { return word_bits_ == 64 ? bits : static_cast<u32>(bits); }
  i64 as_number(u64 word) const { return word_bits_ == 64 ? static_cast<i64>(word) : static_cast<i32>(word); }
  f64 as_float(u64 word) const;
  /// Rounds to the program's width. There is one zero and one NaN, so that equal floats have equal words.
  u64 from_float(f64 value) const;
  /// An integer of either kind, if it fits.
  std::optional<u64> from_integer(Kind kind, bool is_negative, u64 magnitude) const;
  /// A whole text as a number of a numeric kind, if it is one and fits.
  std::optional<u64> parse_number(Kind kind, std::string_view text) const;
  void append_number(std::string& to, Kind kind, u64 word) const;

  u64 symbol(std::string_view text) { return symbols_.add(text); }
  const Interner& symbols() const { return symbols_; }
  std::string_view text_of(u64 symbol) const { return symbols_[static_cast<u32>(symbol)]; }

  /// A record's number is the position of its first field in `record_words`.
  u64 record(std::span<const u64> fields);
  std::optional<u64> find_record(std::span<const u64> fields) const;
  /// Gives 0 past the end, as a device does.
  u64 field(u64 record, u32 index) const;
  std::string_view record_words() const { return records_.bytes(); }

 private:
  std::string_view spell(std::span<const u64> fields) const;
  u64 position_of(u32 record) const { return records_.offset_of(record) / (word_bits_ / 8) + 1; }

  u32 word_bits_;
  Interner symbols_;
  Interner records_;  ///< Each is its number of fields and then the fields, as words.
  mutable std::string spelling_;
};

}  // namespace lockstep::datalog
