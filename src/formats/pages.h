// Memory straight from the operating system: a file's own pages, or a run of bytes that grows without a copy.
#pragma once

#include <lockstep/types.h>

#include <span>
#include <string>

namespace lockstep::formats {

class Pages {
 public:
  Pages() = default;
  Pages(Pages&& other) noexcept;
  ~Pages();

  /// A private view of a file: changes stay in memory. Empty if the file cannot be mapped.
  static Pages map(int descriptor, std::size_t size);

  std::size_t size() const { return size_; }
  std::span<std::byte> bytes() const { return {data_, size_}; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data_), size_}; }

  /// Adds bytes at the end, and gives the first of them. Throws `std::bad_alloc`.
  std::byte* extend(std::size_t count) {
    if (count > capacity_ - size_) reserve(size_ + count);
    size_ += count;
    return data_ + size_ - count;
  }
  void shrink(std::size_t count) { size_ -= count; }

 private:
  void reserve(std::size_t least);

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// Throws if a buffer cannot have this many elements.
void check_length(u64 elements, const std::string& path);

}  // namespace lockstep::formats
