#include "library/datalog/engine/row_store.h"

#include <algorithm>

#include "runtime/codes.h"

namespace lockstep::datalog {
namespace {

constexpr u64 longest_buffer = (u64{1} << 32) - (u64{1} << 20);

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

AnyBuffer RowStore::room(u64 count, u64 needed_from) {
  if ((size_ + count - first_kept_) * width_ > words_.size()) {
    const u64 first = std::max(first_kept_, needed_from);
    const AnyBuffer kept = rows(first, size_);
    const u64 needed = kept.size() + count * width_;
    // A store that forgets is refilled again and again, and so takes room for several batches.
    const u64 generous = std::max(2 * needed, first > 0 ? 4 * count * width_ : 0);
    AnyBuffer larger = allocate(*kernels_, words_.type(), std::max(needed, std::min(generous, longest_buffer)));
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
  words_ = allocate(*kernels_, words_.type(), count * width_);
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
  words_ = kernels_->no_words();
  first_kept_ = size_;
}

}  // namespace lockstep::datalog
