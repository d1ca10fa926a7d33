#include "formats/graph/names.h"

#include <algorithm>
#include <numeric>
#include <queue>
#include <ranges>

#include "formats/graph/fields.h"
#include "library/graph/adjacency.h"

namespace lockstep {

std::string_view Names::text_at(u32 index) const {
  const u64 start = index == 0 ? 0 : ends_[index - 1];
  return text_.substr(start, ends_[index] - start);
}

std::string Names::operator[](u32 index) const {
  if (index >= size_) throw std::out_of_range("no name has the index " + std::to_string(index));
  if (!are_numbers()) return std::string(text_at(index));
  return std::to_string(numbers_.empty() ? u64{index} + 1 : numbers_[index]);
}

std::optional<u32> Names::find(std::string_view name) const {
  const auto search = [this](const auto& key, const auto& key_at) -> std::optional<u32> {
    const auto index_at = [this](u32 rank) { return ascending_ ? (*ascending_)[rank] : rank; };
    const auto ranks = std::views::iota(u32{0}, size_);
    const auto found =
        std::ranges::lower_bound(ranks, key, {}, [&](u32 rank) { return key_at(index_at(rank)); });
    if (found == ranks.end() || key_at(index_at(*found)) != key) return std::nullopt;
    return index_at(*found);
  };
  if (!are_numbers()) return search(name, [this](u32 index) { return text_at(index); });
  const std::optional<u64> number = formats::numeric_id(name);
  if (!number) return std::nullopt;
  return search(*number, [this](u32 index) { return numbers_.empty() ? u64{index} + 1 : numbers_[index]; });
}

namespace formats {
namespace {

struct TextStorage {
  std::vector<u64> ends;
  std::string text;
};

}  // namespace

Names NamesAccess::adopt(const NameArrays& arrays, std::shared_ptr<const void> owner) {
  Names names;
  names.size_ = arrays.size;
  names.numbers_ = arrays.numbers;
  names.ends_ = arrays.ends;
  names.text_ = arrays.text;
  names.owner_ = std::move(owner);
  const auto index_unless_sorted = [&](const auto& key_at) {
    const auto indices = std::views::iota(u32{0}, names.size_);
    if (std::ranges::is_sorted(indices, {}, key_at)) return;
    std::vector<u32> ascending(indices.begin(), indices.end());
    std::ranges::sort(ascending, {}, key_at);
    names.ascending_ = std::make_shared<const std::vector<u32>>(std::move(ascending));
  };
  if (!arrays.ends.empty()) {
    index_unless_sorted([&](u32 index) { return names.text_at(index); });
  } else if (!arrays.numbers.empty()) {
    index_unless_sorted([&](u32 index) { return arrays.numbers[index]; });
  }
  return names;
}

Names NamesAccess::of(std::vector<u64> numbers) {
  const auto kept = std::make_shared<const std::vector<u64>>(std::move(numbers));
  return adopt({.size = static_cast<u32>(kept->size()), .numbers = *kept}, kept);
}

Names NamesAccess::of(std::span<const std::string> texts) {
  const auto storage = std::make_shared<TextStorage>();
  for (const std::string& text : texts) storage->ends.push_back((storage->text += text).size());
  return adopt({.size = static_cast<u32>(texts.size()), .ends = storage->ends, .text = storage->text},
               storage);
}

NameArrays NamesAccess::arrays_of(const Names& names) {
  return {names.size_, names.numbers_, names.ends_, names.text_};
}

bool NamesAccess::has_prefix(const Names& names, std::string_view prefix) {
  const auto start_at = [&](u32 rank) {
    return names.text_at(names.ascending_ ? (*names.ascending_)[rank] : rank).substr(0, prefix.size());
  };
  return std::ranges::binary_search(std::views::iota(u32{0}, names.size_), prefix, {}, start_at);
}

void NameCollector::Shard::grow() {
  std::vector<Slot> larger(std::max<std::size_t>(16, 2 * slots.size()));
  for (const Slot& slot : slots) {
    if (slot.entry == 0) continue;
    std::size_t at = slot.hash & (larger.size() - 1);
    while (larger[at].entry != 0) at = (at + 1) & (larger.size() - 1);
    larger[at] = slot;
  }
  slots = std::move(larger);
}

u32 NameCollector::Shard::entry_of(std::string_view name, u32 hash) {
  if (4 * std::size_t{names.size()} >= 3 * slots.size()) grow();
  for (std::size_t position = hash;; ++position) {
    Slot& slot = slot_at(position);
    if (slot.entry == 0) {
      graph::check_graph_size(u64{names.size()} * shard_count, 0);
      names.push_back(name);
      slot = {hash, names.size()};
      return slot.entry;
    }
    if (slot.hash == hash && names[slot.entry - 1] == name) return slot.entry;
  }
}

std::vector<u32> NameCollector::add(const NameList& names) {
  struct Wanted {
    u32 hash;
    u32 index;
  };
  std::array<std::vector<Wanted>, shard_count> by_shard;
  for (u32 index = 0; index < names.size(); ++index) {
    const u64 hash = std::hash<std::string_view>()(names[index]);
    by_shard[hash % shard_count].push_back({static_cast<u32>(hash >> 32), index});
  }

  std::vector<u32> tickets(names.size());
  for (u32 turn = 0; turn < shard_count; ++turn) {
    const u32 index = (turn + names.text_bytes()) % shard_count;  // So that threads start at different locks.
    Shard& shard = shards_[index];
    const std::scoped_lock lock(shard.mutex);
    if (shard.slots.empty()) shard.grow();
    // A look-up is three cache misses in a row. In rounds, those of different names overlap.
    const std::vector<Wanted>& wanted = by_shard[index];
    for (const Wanted& name : wanted) __builtin_prefetch(&shard.slot_at(name.hash));
    for (const Wanted& name : wanted)
      shard.names.prefetch_start(std::max(shard.slot_at(name.hash).entry, 1U) - 1);
    for (const Wanted& name : wanted)
      shard.names.prefetch_text(std::max(shard.slot_at(name.hash).entry, 1U) - 1);
    for (const Wanted& name : wanted) {
      tickets[name.index] = (shard.entry_of(names[name.index], name.hash) - 1) * shard_count + index;
    }
  }
  return tickets;
}

// Each shard is sorted alone, which fits a cache, and then they are merged.
NameCollector::Sorted NameCollector::sort(ThreadPool& pool) && {
  std::array<std::vector<u32>, shard_count> descending;
  pool.parallel_for(shard_count, [&](u64 first, u64 last, u32) {
    for (u64 index = first; index < last; ++index) {
      Shard& shard = shards_[index];
      shard.slots = std::vector<Slot>();
      descending[index].resize(shard.names.size());
      std::iota(descending[index].begin(), descending[index].end(), 0);
      std::ranges::sort(descending[index], std::greater(), [&](u32 entry) { return shard.names[entry]; });
    }
  });

  using Head = std::pair<std::string_view, u32>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  const auto offer_head = [&](u32 index) {
    if (!descending[index].empty()) heads.emplace(shards_[index].names[descending[index].back()], index);
  };
  std::size_t count = 0;
  std::size_t longest = 0;
  std::size_t text_bytes = 0;
  for (u32 index = 0; index < shard_count; ++index) {
    count += descending[index].size();
    longest = std::max(longest, descending[index].size());
    text_bytes += shards_[index].names.text_bytes();
    offer_head(index);
  }

  const auto storage = std::make_shared<TextStorage>();
  storage->ends.reserve(count);
  storage->text.reserve(text_bytes);
  std::vector<u32> index_of_ticket(longest * shard_count);
  while (!heads.empty()) {
    const auto [name, index] = heads.top();
    heads.pop();
    index_of_ticket[descending[index].back() * shard_count + index] = static_cast<u32>(storage->ends.size());
    storage->text += name;
    storage->ends.push_back(storage->text.size());
    descending[index].pop_back();
    offer_head(index);
  }
  shards_.clear();
  const NameArrays arrays{.size = static_cast<u32>(count), .ends = storage->ends, .text = storage->text};
  return {NamesAccess::adopt(arrays, storage), std::move(index_of_ticket)};
}

}  // namespace formats
}  // namespace lockstep
