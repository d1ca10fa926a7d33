// Arrays in files and in text. docs/cli.md describes the formats.
#pragma once

#include <lockstep/buffer.h>

#include <memory>
#include <string>

namespace lockstep {

namespace formats {
struct ArrayStorage;
}

/// Elements that were read from a file or from text. Later changes to the file do not reach them.
class LoadedArray {
 public:
  LoadedArray(LoadedArray&& other) noexcept;
  LoadedArray& operator=(LoadedArray&& other) noexcept;
  ~LoadedArray();

  Type type() const { return span_.type; }
  u64 size() const { return span_.bytes.size() / size_of(type()); }

  /// As `Kernel::run` and `Device::upload` take it. It lasts as long as the array.
  HostSpan span() const { return span_; }
  /// Changes stay in memory, and never reach the file.
  WritableHostSpan writable_span();

  /// Throws `Error` unless the elements are `T`.
  template <Element T>
  std::span<const T> elements() const {
    require_type(type_of<T>);
    return {reinterpret_cast<const T*>(span_.bytes.data()), size()};
  }

 private:
  friend formats::ArrayStorage;
  LoadedArray(std::unique_ptr<formats::ArrayStorage> storage, HostSpan elements);
  void require_type(Type asked) const;

  std::unique_ptr<formats::ArrayStorage> storage_;
  HostSpan span_;
};

/// Reads a file or a pipe. A `.npy` file, under any name and of any shape, must hold `type`, and is read row
/// by row. Any other file is raw bytes for `u8` and `i8`; for other types `.bin` and `.raw` are little-endian
/// elements, and the rest are numbers as text.
LoadedArray read_array(const std::string& path, Type type);

/// Reads a list such as "1,0xFF,3" or "1.5, -inf". Each number is rounded once; one out of range is an error.
LoadedArray parse_array(std::string_view text, Type type);

/// The shortest text that `parse_array` turns into the element with these bits.
std::string format_number(Type type, u64 bits);

/// Writes a whole `.npy`, `.bin` or `.raw` file, or leaves the path as it was. A `.npy` file replaces only
/// another `.npy` file.
void write_array(const std::string& path, HostSpan elements);

}  // namespace lockstep
