#include "formats/pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "formats/codes.h"
#include "support/host_memory.h"

namespace lockstep::formats {

Pages::Pages(Pages&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)),
      size_(std::exchange(other.size_, 0)),
      capacity_(std::exchange(other.capacity_, 0)) {}

Pages::~Pages() {
  if (data_ != nullptr) munmap(data_, capacity_);
}

void Pages::reserve(std::size_t least) {
  constexpr std::size_t smallest_step = 1 << 16;
  constexpr std::size_t largest_step = 1 << 25;
  const std::size_t capacity = least + std::clamp(least, smallest_step, largest_step);
  require_host_memory(capacity - capacity_);
  void* address = data_ == nullptr
                      ? mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                      : mremap(data_, capacity_, capacity, MREMAP_MAYMOVE);
  if (address == MAP_FAILED) throw std::bad_alloc();
  data_ = static_cast<std::byte*>(address);
  capacity_ = capacity;
}

void check_length(u64 elements, const std::string& path) {
  if (elements <= ~u32{0}) return;
  throw Error(codes::array_too_long,
              "the array has more than 4,294,967,295 elements, the most that a buffer holds",
              "split it into parts, or read it as a wider type.", {path});
}

}  // namespace lockstep::formats
