#include "library/datalog/engine/row_store.h"

#include <sys/mman.h>

#include <algorithm>

#include "runtime/codes.h"
#include "support/host_memory.h"

namespace lockstep::datalog {
namespace {

constexpr u64 longest_buffer = (u64{1} << 32) - (u64{1} << 20);
constexpr u64 large_bytes = u64{16} << 20;
constexpr u64 checked_bytes = u64{64} << 20;

/// Addresses of the host for the longest buffer, which take memory only as they are touched. A store in them
/// never moves, so it never needs its memory twice.
std::optional<AnyBuffer> reserve_addresses(const Device& device, Type type) {
  const u64 bytes = longest_buffer * size_of(type);
  void* const start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return std::nullopt;
  const std::shared_ptr<void> owner(start, [bytes](void* mapping) { munmap(mapping, bytes); });
  prefer_huge_pages({static_cast<std::byte*>(start), bytes});
  return device.wrap(type, reinterpret_cast<u64>(start), longest_buffer, owner);
}

}  // namespace

AnyBuffer allocate(Kernels& kernels, Type type, u64 length) {
  if (length > longest_buffer)
    throw Error(codes::out_of_device_memory, "a buffer has fewer than 2^32 elements", "use smaller inputs.");
  return kernels.device().allocate(type, length);
}

AnyBuffer RowStore::rows(u64 begin, u64 end) const {
  if (begin == end || width_ == 0) return kernels_->no_words();
  return words_.slice((begin - first_kept_) * width_, (end - begin) * width_);
}

AnyBuffer RowStore::larger_buffer(u64 needed, u64 wanted, bool grows_for_good) {
  const Type type = words_.type();
  if (grows_for_good && needed * size_of(type) >= large_bytes && needed <= longest_buffer &&
      kernels_->device().shares_host_memory()) {
    require_host_memory(needed * size_of(type));
    if (std::optional<AnyBuffer> reserved = reserve_addresses(kernels_->device(), type)) {
      usable_words_ = needed;
      return std::move(*reserved);
    }
  }
  AnyBuffer larger = allocate(*kernels_, type, std::max(needed, std::min(wanted, longest_buffer)));
  usable_words_ = larger.size();
  return larger;
}

AnyBuffer RowStore::room(u64 count, u64 needed_from) {
  const u64 end = (size_ + count - first_kept_) * width_;
  const u64 first = std::max(first_kept_, needed_from);
  if (end > usable_words_ && end <= words_.size() && first == first_kept_) {
    const u64 more_bytes = std::max((end - usable_words_) * size_of(words_.type()), checked_bytes);
    require_host_memory(2 * more_bytes);
    usable_words_ = std::min(usable_words_ + more_bytes / size_of(words_.type()), words_.size());
  } else if (end > usable_words_) {
    const AnyBuffer kept = rows(first, size_);
    const u64 needed = kept.size() + count * width_;
    // A store that forgets is refilled again and again, and so takes room for several batches.
    // It takes turns between two buffers, since new memory is slow to touch. No rule reads the rows of
    // earlier rounds.
    const bool forgets = first > first_kept_;
    AnyBuffer larger =
        std::exchange(spare_, forgets && usable_words_ == words_.size() ? words_ : AnyBuffer());
    if (forgets && larger.size() >= needed + needed / 2) {
      usable_words_ = larger.size();
    } else {
      larger = {};
      larger = larger_buffer(needed, std::max(2 * needed, first > 0 ? 4 * count * width_ : 0), first == 0);
    }
    if (!kept.empty()) {
      kernels_->commands().copy(larger.slice(0, kept.size()), kept);
      kernels_->submit();
    }
    words_ = std::move(larger);
    first_kept_ = first;
  }
  return rows(size_, size_ + count);
}

AnyBuffer RowStore::exact_room(u64 count) {
  words_ = larger_buffer(count * width_, 0, false);
  return words_;
}

void RowStore::append(const AnyBuffer& added, u64 count) {
  const AnyBuffer place = room(count);
  if (!place.empty()) {
    kernels_->commands().copy(place, added);
    kernels_->submit();
  }
  grow(count);
}

void RowStore::forget() {
  words_ = spare_ = kernels_->no_words();
  usable_words_ = 0;
  first_kept_ = size_;
}

}  // namespace lockstep::datalog
