// A relation's rows grouped by some of their columns. tables.lk has the layout, and index.lk the method.
#pragma once

#include "library/datalog/engine/kernels.h"

namespace lockstep::datalog {

class Index {
 public:
  Index(Kernels& kernels, u32 arity, const View& view);

  bool serves(const std::vector<u32>& key, bool needs_buckets) const {
    return key == key_ && (bucket_width_ > 0 || !needs_buckets);
  }
  u64 indexed_rows() const { return indexed_; }

  /// Adds the rows that it does not have yet. `rows` are all `count` rows of the relation.
  void update(const AnyBuffer& rows, u64 count);

  IndexTable table() const { return {slots_.reinterpret<u32>(), keys_, is_direct_}; }
  const AnyBuffer& buckets() const { return buckets_; }

 private:
  void start_again(u64 slot_count, const AnyBuffer& rows, u64 count);
  /// The slots that a direct index of these rows needs, or 0 if that would be too many.
  u64 direct_slots(const AnyBuffer& rows, u64 count) const;
  /// Gives the slots that a new index should have, or 0 if all went well.
  u64 add(const AnyBuffer& rows, u64 count);

  Kernels* kernels_;
  u32 arity_;
  std::vector<u32> key_;
  u32 bucket_width_;
  Buffer<u32> columns_;
  u64 indexed_ = 0;
  /// The first build fits its rows exactly, since most relations are complete by then.
  bool has_spare_ = false;
  bool is_direct_ = false;
  u64 room_ = 0;
  Buffer<u64> slots_;
  AnyBuffer keys_;
  Buffer<u32> filled_;
  AnyBuffer buckets_;
  Buffer<u64> key_tally_;
  Buffer<u64> room_tally_;
};

}  // namespace lockstep::datalog
