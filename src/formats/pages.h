// A run of bytes that grows without a copy, so that reading never needs twice the memory of its result.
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

  std::size_t size() const { return size_; }
  std::span<std::byte> bytes() const { return {data_, size_}; }

  /// Adds bytes at the end, and gives the first of them. Throws if memory is short.
  std::byte* extend(std::size_t count) {
    if (count > capacity_ - size_) reserve(size_ + count);
    size_ += count;
    return data_ + size_ - count;
  }

 private:
  void reserve(std::size_t least);

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// Throws if a buffer cannot have this many elements.
void check_length(u64 elements, const std::string& path);

}  // namespace lockstep::formats
