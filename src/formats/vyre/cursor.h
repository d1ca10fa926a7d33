// The primitives of Vyre's format. Each takes the name of its field, for the error if it is missing or wrong.
#pragma once

#include <cstring>

#include "formats/vyre/syntax.h"

namespace lockstep::vyre {

class Cursor {
 public:
  Cursor(std::string_view file, Module& module) : file_(file), end_(file.size()), module_(module) {}

  u32 offset() const { return static_cast<u32>(at_); }

  std::string_view bytes(u64 count, std::string_view field) {
    if (count > end_ - at_) refuse_short(count, field);
    field_at_ = at_;
    at_ += count;
    return {file_.data() + field_at_, count};
  }

  template <class T>
  T fixed(std::string_view field) {
    T value;
    bytes(sizeof value, field).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  template <class T>
  T choice(std::string_view field, T first, T last) {
    const u8 value = fixed<u8>(field);
    if (value < static_cast<u8>(first) || value > static_cast<u8>(last)) refuse_value(field, value);
    return static_cast<T>(value);
  }

  bool flag(std::string_view field) { return choice(field, false, true); }
  bool truth(std::string_view field) { return fixed<u8>(field) != 0; }
  u64 leb(std::string_view field, u64 most = ~u64{0});

  /// Checks a count or length that has just been read: each item takes at least a byte of the file.
  u32 count(u64 items, std::string_view field, u64 most);
  u32 list_length(std::string_view field, u64 most) { return count(fixed<u32>(field), field, most); }

  Name name(std::string_view field);

  /// Calls `read`, which must take all the bytes of a part that starts with its length.
  template <class Read>
  void part(std::string_view field, u64 most, Read read) {
    const u32 length = count(leb(field), field, most);
    const std::size_t outer_end = end_;
    end_ = at_ + length;
    read();
    expect_end(field);
    end_ = outer_end;
  }

  void expect_end(std::string_view field);

  /// These name the offset of the latest field.
  [[noreturn]] void refuse(std::string_view problem) const;
  [[noreturn]] void refuse_value(std::string_view field, u64 value) const;

 private:
  [[noreturn]] void refuse_short(u64 needed, std::string_view field) const;

  std::string_view file_;
  std::size_t at_ = 0;
  std::size_t field_at_ = 0;
  std::size_t end_;
  Module& module_;
};

/// Reads a top-level statement, and all inside it, into the module.
void read_statement(Cursor& cursor, Module& module);

/// Reads what follows the tag of a `Quantized` type, after its storage. `in_region` fields are `leb`s.
void read_quantization(Cursor& cursor, TypeTag storage, bool in_region);

}  // namespace lockstep::vyre
