// Read-only tables that stay on a device between uses, found again by their contents.
#pragma once

#include <lockstep/backend.h>

#include <compare>
#include <map>
#include <mutex>

namespace lockstep::runtime {

class TableCache {
 public:
  struct Key {
    std::string tag;
    std::array<u64, 2> digest;
    u64 bytes;

    friend std::strong_ordering operator<=>(const Key&, const Key&) = default;
  };
  /// A table is in use for as long as a copy of this pointer exists outside the cache.
  using Table = std::shared_ptr<backend::Memory>;

  explicit TableCache(u64 most_bytes) : most_bytes_(most_bytes) {}

  static Key key_of(std::string_view tag, std::span<const std::byte> contents);

  /// Null if it is absent.
  Table find(const Key& key);

  /// The table to use: this one, or an equal one that another thread added first. It is kept only if the idle
  /// tables, least recently used first, can make room for it.
  Table add(Key key, Table table);

  /// Whether that freed any memory.
  bool drop_idle();

 private:
  struct Entry {
    Table table;
    u64 last_use;
  };
  using Entries = std::map<Key, Entry>;

  void drop(Entries::iterator entry);

  std::mutex mutex_;
  Entries entries_;
  u64 most_bytes_;
  u64 bytes_ = 0;
  u64 clock_ = 0;
};

}  // namespace lockstep::runtime
