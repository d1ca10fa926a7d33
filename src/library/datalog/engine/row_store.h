// Rows on the device that grow at their end, in amortized constant time.
#pragma once

#include "library/datalog/engine/kernels.h"

namespace lockstep::datalog {

/// Rows keep their numbers, even when the earlier ones are forgotten.
class RowStore {
 public:
  RowStore(Kernels& kernels, u32 width) : kernels_(&kernels), width_(width), words_(kernels.no_words()) {}

  u32 width() const { return width_; }
  u64 size() const { return size_; }
  u64 first_kept() const { return first_kept_; }
  AnyBuffer rows(u64 begin, u64 end) const;

  /// The place for `count` more rows, which starts as zeros unless rows have been forgotten. To make it, the
  /// rows before `needed_from` may be forgotten. `grow` then says how many were written.
  AnyBuffer room(u64 count, u64 needed_from = 0);
  /// The same for an empty store that will grow no further.
  AnyBuffer exact_room(u64 count);
  void grow(u64 count) { size_ += count; }
  void append(const AnyBuffer& added, u64 count);
  /// Frees all rows, and keeps counting from where it was.
  void forget();

 protected:
  Kernels& kernels() const { return *kernels_; }

 private:
  AnyBuffer larger_buffer(u64 needed, u64 wanted, bool grows_for_good);

  Kernels* kernels_;
  u32 width_;
  AnyBuffer words_;
  AnyBuffer spare_;
  u64 usable_words_ = 0;  ///< Fewer than the buffer has, if that is only a range of addresses.
  u64 first_kept_ = 0;
  u64 size_ = 0;
};

/// A buffer of zeros. Throws the device's error for too little memory if no buffer can be so long.
AnyBuffer allocate(Kernels& kernels, Type type, u64 length);

}  // namespace lockstep::datalog
