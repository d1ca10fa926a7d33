// Numbers the names and ids that a file uses.
#pragma once

#include <lockstep/graph_file.h>

#include <mutex>
#include <vector>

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
  static NameArrays arrays_of(const Names& names);
};

/// Gives each distinct name a ticket. Many threads may add at once.
class NameCollector {
 public:
  struct Sorted {
    Names names;
    std::vector<u32> index_of_ticket;
  };

  u32 add(std::string_view name);
  Sorted sort() &&;

 private:
  static constexpr u32 shard_count = 64;

  struct Slot {
    u32 hash = 0;
    u32 entry = 0;  ///< Counted from 1.
  };

  struct alignas(64) Shard {
    std::mutex mutex;
    std::vector<Slot> slots;
    std::vector<u64> starts = {0};
    std::string text;

    u32 size() const { return static_cast<u32>(starts.size() - 1); }
    std::string_view name(u32 index) const {
      return {text.data() + starts[index], text.data() + starts[index + 1]};
    }
    void grow();
  };

  std::vector<Shard> shards_ = std::vector<Shard>(shard_count);
};

}  // namespace lockstep::formats
