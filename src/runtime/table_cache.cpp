#include "runtime/table_cache.h"

#include <algorithm>
#include <random>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "support/fork.h"

namespace lockstep::runtime {

// With XXH3's published secret, contents can be chosen to collide, and would be served another's table.
TableCache::Key TableCache::key_of(std::string_view tag, std::span<const std::byte> contents) {
  static const auto secret = [] {
    std::array<u32, XXH3_SECRET_DEFAULT_SIZE / sizeof(u32)> words{};
    std::random_device source;
    std::ranges::generate(words, std::ref(source));
    return words;
  }();
  const XXH128_hash_t digest =
      XXH3_128bits_withSecret(contents.data(), contents.size(), secret.data(), sizeof secret);
  return {std::string(tag), {digest.low64, digest.high64}, contents.size()};
}

TableCache::Table TableCache::find(const Key& key) {
  const ForkSafeLock lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return nullptr;
  found->second.last_use = ++clock_;
  return found->second.table;
}

TableCache::Table TableCache::add(Key key, Table table) {
  const ForkSafeLock lock(mutex_);
  if (const auto found = entries_.find(key); found != entries_.end()) return found->second.table;
  const u64 bytes = key.bytes;
  if (bytes > most_bytes_ - bytes_) {
    std::vector<Entries::iterator> idle;
    u64 busy_bytes = bytes_;
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      if (entry->second.table.use_count() != 1) continue;
      idle.push_back(entry);
      busy_bytes -= entry->first.bytes;
    }
    if (bytes > most_bytes_ - busy_bytes) return table;
    std::ranges::sort(idle, {}, [](Entries::iterator entry) { return entry->second.last_use; });
    for (auto oldest = idle.begin(); bytes > most_bytes_ - bytes_; ++oldest) drop(*oldest);
  }
  entries_.emplace(std::move(key), Entry{table, ++clock_});
  bytes_ += bytes;
  return table;
}

bool TableCache::drop_idle() {
  const ForkSafeLock lock(mutex_);
  const u64 before = bytes_;
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (entry->second.table.use_count() == 1) drop(entry);
  }
  return bytes_ != before;
}

void TableCache::drop(Entries::iterator entry) {
  bytes_ -= entry->first.bytes;
  entries_.erase(entry);
}

}  // namespace lockstep::runtime
