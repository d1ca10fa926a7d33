// Numbers the names and ids that a file uses.
#pragma once

#include <lockstep/graph_file.h>

#include <mutex>
#include <vector>

#include "support/thread_pool.h"

namespace lockstep::formats {

/// The arrays behind `Names`: numbers, or text and where each name ends, or neither for 1 to `size`.
struct NameArrays {
  u32 size = 0;
  std::span<const u64> numbers;
  std::span<const u64> ends;
  std::string_view text;
};

struct NamesAccess {
  static Names adopt(const NameArrays& arrays, std::shared_ptr<const void> owner);
  /// These keep the order.
  static Names of(std::vector<u64> numbers);
  static Names of(std::span<const std::string> texts);
  static NameArrays arrays_of(const Names& names);
  /// Whether one of these names, which are text, starts so.
  static bool has_prefix(const Names& names, std::string_view prefix);
};

/// Names that lie one after another.
class NameList {
 public:
  u32 size() const { return static_cast<u32>(starts_.size() - 1); }
  std::size_t text_bytes() const { return text_.size(); }
  std::string_view operator[](u32 index) const {
    return {text_.data() + starts_[index], text_.data() + starts_[index + 1]};
  }

  void push_back(std::string_view name) {
    text_ += name;
    starts_.push_back(text_.size());
  }
  void clear() {
    text_.clear();
    starts_.resize(1);
  }

  void prefetch_start(u32 index) const { __builtin_prefetch(&starts_[index]); }
  void prefetch_text(u32 index) const { __builtin_prefetch(text_.data() + starts_[index]); }

 private:
  std::vector<u64> starts_ = {0};
  std::string text_;
};

/// Gives each distinct name a ticket. Many threads may add at once.
class NameCollector {
 public:
  struct Sorted {
    Names names;
    std::vector<u32> index_of_ticket;
  };

  /// The ticket of each.
  std::vector<u32> add(const NameList& names);
  Sorted sort(ThreadPool& pool) &&;

 private:
  static constexpr u32 shard_count = 64;

  struct Slot {
    u32 hash = 0;
    u32 entry = 0;  ///< Counted from 1.
  };

  struct alignas(64) Shard {
    std::mutex mutex;
    std::vector<Slot> slots;
    NameList names;

    Slot& slot_at(std::size_t position) { return slots[position & (slots.size() - 1)]; }
    u32 entry_of(std::string_view name, u32 hash);
    void grow();
  };

  std::vector<Shard> shards_ = std::vector<Shard>(shard_count);
};

}  // namespace lockstep::formats
