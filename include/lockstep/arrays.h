// Arrays in files and in text. docs/cli.md describes the formats.
#pragma once

#include <lockstep/error.h>
#include <lockstep/types.h>

#include <memory>
#include <span>
#include <string>

namespace lockstep {

/// Elements of one type in the host's memory. Those of a large file are mapped, not copied.
class HostArray {
 public:
  HostArray(HostArray&& other) noexcept;
  HostArray& operator=(HostArray&& other) noexcept;
  ~HostArray();

  Type type() const { return type_; }
  u32 length() const { return static_cast<u32>(bytes_.size() / size_of(type_)); }
  std::span<const std::byte> bytes() const { return bytes_; }

  /// Throws unless `E` is the array's type.
  template <class E>
  std::span<const E> elements() const {
    check_type(type_of<E>);
    return {reinterpret_cast<const E*>(bytes_.data()), length()};
  }

  struct Storage;
  /// For the readers below.
  HostArray(Type type, std::unique_ptr<Storage> storage);

 private:
  void check_type(Type asked) const;

  Type type_;
  std::unique_ptr<Storage> storage_;
  std::span<const std::byte> bytes_;
};

/// Reads a file or a pipe. A `.npy` file of any shape must hold `type`. Any other file is raw bytes for `u8` and
/// `i8`; for other types `.bin` and `.raw` are little-endian elements, and the rest are numbers as text.
HostArray read_array(const std::string& path, Type type);

/// Reads a list such as "1,0xFF,3" or "1.5, -inf". Each number is rounded once; one out of range is an error.
HostArray parse_array(std::string_view text, Type type);

/// The shortest text that `parse_array` turns into the element with these bits.
std::string format_number(Type type, u64 bits);

/// Writes a `.npy`, `.bin` or `.raw` file piece by piece. Nothing is at the path, and an older file there is
/// untouched, until `commit`.
class ArrayWriter {
 public:
  ArrayWriter(const std::string& path, Type type, u32 length);
  ArrayWriter(ArrayWriter&& other) noexcept;
  ~ArrayWriter();

  void append(std::span<const std::byte> bytes);
  /// Throws unless exactly `length` elements were appended.
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes a whole file, or none.
void write_array(const std::string& path, Type type, std::span<const std::byte> bytes);

}  // namespace lockstep
