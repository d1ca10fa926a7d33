// Rows in the order of their arrival, with their indexes.
#pragma once

#include <list>

#include "library/datalog/engine/index.h"
#include "library/datalog/engine/row_store.h"

namespace lockstep::datalog {

/// Takes rows or frames, and their number.
using Consumer = std::function<void(const AnyBuffer&, u64)>;

/// Rules see the rows that were published, and the last round's are the delta of semi-naive evaluation.
class Log : public RowStore {
 public:
  using RowStore::RowStore;

  u64 published() const { return published_; }
  u64 delta_begin() const { return delta_begin_; }
  void begin_round() { delta_begin_ = published_; }
  void publish() { published_ = size(); }
  void list_in_batches(u64 begin, u64 end, const Consumer& consumer) const;

  /// Brought up to the published rows.
  const Index& index(const View& view);
  u64 unindexed_rows(const std::vector<u32>& key) const;

 private:
  u64 published_ = 0;
  u64 delta_begin_ = 0;
  std::list<Index> indexes_;
};

}  // namespace lockstep::datalog
