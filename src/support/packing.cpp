#include "support/packing.h"

#include <algorithm>

namespace lockstep {

void Packer::put_number(u64 number) {
  for (; number >= 0x80; number >>= 7) bytes.push_back(static_cast<std::byte>(number | 0x80));
  bytes.push_back(static_cast<std::byte>(number));
}

void Packer::put_bytes(std::span<const std::byte> contents) {
  put_number(contents.size());
  bytes.insert(bytes.end(), contents.begin(), contents.end());
}

void Packer::by_name(u32& number, std::span<const std::string_view> names) {
  const auto place = static_cast<u64>(std::ranges::find(named_, number) - named_.begin());
  put_number(place);
  if (place < named_.size()) return;
  named_.push_back(number);
  put_bytes(std::as_bytes(std::span(names[number])));
}

u64 Unpacker::get_number(u64 most) {
  u64 number = 0;
  for (u32 shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const auto byte = static_cast<u64>(rest_.front());
    rest_ = rest_.subspan(1);
    number |= (byte & 0x7F) << shift;
    if (number > most) break;
    if (byte < 0x80) return number;
  }
  throw MalformedBytes();
}

std::span<const std::byte> Unpacker::get_bytes() {
  const u64 size = get_number(~u64{0});
  if (size > rest_.size()) throw MalformedBytes();
  const std::span<const std::byte> contents = rest_.first(size);
  rest_ = rest_.subspan(size);
  return contents;
}

void Unpacker::get(std::string& text) {
  const std::span<const std::byte> contents = get_bytes();
  text.assign(reinterpret_cast<const char*>(contents.data()), contents.size());
}

void Unpacker::get(std::vector<std::byte>& contents) {
  const std::span<const std::byte> found = get_bytes();
  contents.assign(found.begin(), found.end());
}

void Unpacker::by_name(u32& number, std::span<const std::string_view> names) {
  const u64 place = get_number(named_.size());
  if (place == named_.size()) {
    std::string name;
    get(name);
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) throw MalformedBytes();
    named_.push_back(static_cast<u32>(found - names.begin()));
  }
  number = named_[place];
}

}  // namespace lockstep
