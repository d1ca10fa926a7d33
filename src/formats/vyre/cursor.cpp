#include "formats/vyre/cursor.h"

#include <fmt/core.h>

#include "formats/vyre/codes.h"
#include "support/utf8.h"

namespace lockstep::vyre {
namespace {

constexpr u64 longest_string = 1 << 20;
constexpr const char* save_again = "save the program again with Vyre, and copy the file whole, as binary.";

}  // namespace

u64 Cursor::leb(std::string_view field, u64 most) {
  const std::size_t start = at_;
  u64 value = 0;
  for (u32 shift = 0;; shift += 7) {
    const u8 byte = fixed<u8>(field);
    field_at_ = start;
    if (shift == 63 && byte > 1) refuse(fmt::format("{} has more than 64 bits", field));
    value |= u64{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  if (value > most) refuse_value(field, value);
  return value;
}

u32 Cursor::count(u64 items, std::string_view field, u64 most) {
  if (items > end_ - at_) {
    module_.refuse(codes::vyre_cut_short,
                   fmt::format("at offset {}, {} is {}, but only {} bytes of the {} are left", field_at_,
                               field, items, end_ - at_, end_ == file_.size() ? "file" : "record"),
                   save_again);
  }
  if (items > most) refuse(fmt::format("{} is {}, and the format's limit is {}", field, items, most));
  return static_cast<u32>(items);
}

Name Cursor::name(std::string_view field) {
  const u32 length = fixed<u32>(field);
  if (length > end_ - at_ || length > longest_string)
    count(length, fmt::format("the length of {}", field), longest_string);
  const std::string_view text = bytes(length, field);
  const std::size_t known = module_.names.size();
  const Name name = module_.names.add(text);
  if (name == known && !is_utf8(text)) refuse(fmt::format("{} is not UTF-8", field));
  return name;
}

void Cursor::expect_end(std::string_view field) {
  field_at_ = at_;
  if (at_ != end_) refuse(fmt::format("{} leaves {} bytes over", field, end_ - at_));
}

void Cursor::refuse(std::string_view problem) const {
  module_.refuse(codes::vyre_malformed, fmt::format("at offset {}, {}", field_at_, problem), save_again);
}

void Cursor::refuse_value(std::string_view field, u64 value) const {
  refuse(fmt::format("{} cannot be {}", field, value));
}

void Cursor::refuse_short(u64 needed, std::string_view field) const {
  module_.refuse(codes::vyre_cut_short,
                 fmt::format("at offset {}, {} needs {} bytes, but only {} of the {} are left", at_, field,
                             needed, end_ - at_, end_ == file_.size() ? "file" : "record"),
                 save_again);
}

}  // namespace lockstep::vyre
