// Spans that wait their turn, in bounded memory.
#pragma once

#include <lockstep/match.h>

#include "support/files.h"

namespace lockstep::match {

/// A queue. It keeps its first and its last block in memory, and those between in a temporary file that has
/// no name.
class Backlog {
 public:
  struct Entry {
    Excerpt excerpt;
    u64 start;  ///< In the stream.
  };

  explicit Backlog(u64 block_bytes) : block_bytes_(block_bytes) {}

  bool empty() const { return pushed_ == popped_; }
  u64 pushed() const { return pushed_; }
  u64 popped() const { return popped_; }

  void push(const Entry& entry);
  /// Its text lasts until the next call.
  Entry front();
  void pop();

 private:
  void spill();
  void refill();

  u64 block_bytes_;
  u64 pushed_ = 0;
  u64 popped_ = 0;
  std::string head_;
  std::size_t head_at_ = 0;
  std::string tail_;
  std::optional<FileDescriptor> file_;
  std::vector<u64> block_ends_;  ///< In the file.
  std::size_t blocks_read_ = 0;
};

}  // namespace lockstep::match
