// Values as compact bytes that do not depend on the machine or the compiler.
//
// A type takes part through a function `fields(archive, value)` in its namespace, which passes each field to
// the archive. The same function serves to write and to read. Integers take seven bits a byte, and a list is
// its length and then its items.
#pragma once

#include <lockstep/error.h>
#include <lockstep/types.h>

#include <bit>
#include <bitset>
#include <optional>
#include <span>
#include <vector>

namespace lockstep {

/// The bytes are not what a `Packer` wrote for this type.
class MalformedBytes : public InternalError {
 public:
  MalformedBytes() : InternalError("packed bytes are malformed") {}
};

class Packer {
 public:
  static constexpr bool reads = false;

  template <class... Types>
  void operator()(const Types&... values) {
    (put(values), ...);
  }

  /// For the one enumeration whose numbers may change between releases. Each name is written once.
  void by_name(u32& number, std::span<const std::string_view> names);

  std::vector<std::byte> bytes;

 private:
  void put_number(u64 number);
  void put_bytes(std::span<const std::byte> contents);

  template <class T>
  void put(const T& value) {
    if constexpr (requires(T& changeable) { fields(*this, changeable); }) {
      fields(*this, const_cast<T&>(value));
    } else if constexpr (std::is_same_v<T, double>) {
      put_number(std::bit_cast<u64>(value));
    } else {
      static_assert(std::is_integral_v<T> || std::is_enum_v<T>);
      put_number(static_cast<u64>(value));
    }
  }
  void put(const std::string& text) { put_bytes(std::as_bytes(std::span(text))); }
  void put(const std::vector<std::byte>& contents) { put_bytes(contents); }
  template <class T>
  void put(const std::vector<T>& items) {
    put_number(items.size());
    for (const T& item : items) put(item);
  }
  template <class T, std::size_t size>
  void put(const std::array<T, size>& items) {
    for (const T& item : items) put(item);
  }
  template <std::size_t size>
  void put(const std::bitset<size>& bits) {
    std::vector<u32> places;
    for (u32 place = 0; place < size; ++place) {
      if (bits[place]) places.push_back(place);
    }
    put(places);
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::shared_ptr<const T>& value) {
    put(value != nullptr);
    if (value) put(*value);
  }

  std::vector<u32> named_;
};

/// Throws `MalformedBytes`, and never reads outside its bytes.
class Unpacker {
 public:
  static constexpr bool reads = true;

  explicit Unpacker(std::span<const std::byte> bytes) : rest_(bytes) {}

  template <class... Types>
  void operator()(Types&... values) {
    (get(values), ...);
  }

  void by_name(u32& number, std::span<const std::string_view> names);

  bool is_at_end() const { return rest_.empty(); }

 private:
  /// Lists nest as deep as a kernel's records do.
  static constexpr u32 most_depth = 1024;

  u64 get_number(u64 most);
  std::span<const std::byte> get_bytes();

  template <class T>
  void get(T& value) {
    if constexpr (requires { fields(*this, value); }) {
      fields(*this, value);
    } else if constexpr (std::is_same_v<T, double>) {
      value = std::bit_cast<double>(get_number(~u64{0}));
    } else {
      value = static_cast<T>(get_number(std::is_same_v<T, bool> ? 1 : ~u64{0} >> (64 - 8 * sizeof(T))));
    }
  }
  void get(std::string& text);
  void get(std::vector<std::byte>& contents);
  template <class T>
  void get(std::vector<T>& items) {
    if (++depth_ > most_depth) throw MalformedBytes();
    items.clear();
    for (u64 left = get_number(rest_.size()); left > 0; --left) get(items.emplace_back());
    --depth_;
  }
  template <class T, std::size_t size>
  void get(std::array<T, size>& items) {
    for (T& item : items) get(item);
  }
  template <std::size_t size>
  void get(std::bitset<size>& bits) {
    bits.reset();
    for (u64 left = get_number(size); left > 0; --left) bits.set(get_number(size - 1));
  }
  template <class T>
  void get(std::optional<T>& value) {
    value.reset();
    if (get_number(1) != 0) get(value.emplace());
  }
  template <class T>
  void get(std::shared_ptr<const T>& value) {
    std::optional<T> found;
    get(found);
    value = found ? std::make_shared<const T>(std::move(*found)) : nullptr;
  }

  std::span<const std::byte> rest_;
  std::vector<u32> named_;
  u32 depth_ = 0;
};

template <class Archive>
void fields(Archive& archive, Extent& extent) {
  archive(extent.x, extent.y, extent.z);
}

template <class... Types>
std::vector<std::byte> packed(const Types&... values) {
  Packer packer;
  packer(values...);
  return std::move(packer.bytes);
}

template <class T>
T unpacked(std::span<const std::byte> bytes) {
  T value{};
  Unpacker unpacker(bytes);
  unpacker(value);
  if (!unpacker.is_at_end()) throw MalformedBytes();
  return value;
}

}  // namespace lockstep
