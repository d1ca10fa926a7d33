#include "formats/graph/names.h"

#include <algorithm>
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
    const auto indices = std::views::iota(u32{0}, size_);
    const auto found = std::ranges::lower_bound(indices, key, {}, key_at);
    if (found == indices.end() || key_at(*found) != key) return std::nullopt;
    return *found;
  };
  if (!are_numbers()) return search(name, [this](u32 index) { return text_at(index); });
  const std::optional<u64> number = formats::numeric_id(name);
  if (!number) return std::nullopt;
  return search(*number, [this](u32 index) { return numbers_.empty() ? u64{index} + 1 : numbers_[index]; });
}

namespace formats {

Names NamesAccess::adopt(const NameArrays& arrays, std::shared_ptr<const void> owner) {
  Names names;
  names.size_ = arrays.size;
  names.numbers_ = arrays.numbers;
  names.ends_ = arrays.ends;
  names.text_ = arrays.text;
  names.owner_ = std::move(owner);
  return names;
}

NameArrays NamesAccess::arrays_of(const Names& names) {
  return {names.size_, names.numbers_, names.ends_, names.text_};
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

u32 NameCollector::add(std::string_view name) {
  const u64 full_hash = std::hash<std::string_view>()(name);
  const u32 shard_index = full_hash % shard_count;
  const u32 hash = full_hash >> 32;
  Shard& shard = shards_[shard_index];
  const std::scoped_lock lock(shard.mutex);
  if (4 * std::size_t{shard.size()} >= 3 * shard.slots.size()) shard.grow();

  for (std::size_t at = hash;; ++at) {
    Slot& slot = shard.slots[at & (shard.slots.size() - 1)];
    if (slot.entry == 0) {
      graph::check_graph_size(u64{shard.size()} * shard_count, 0);
      shard.text += name;
      shard.starts.push_back(shard.text.size());
      slot = {hash, shard.size()};
    } else if (slot.hash != hash || shard.name(slot.entry - 1) != name) {
      continue;
    }
    return (slot.entry - 1) * shard_count + shard_index;
  }
}

NameCollector::Sorted NameCollector::sort() && {
  std::vector<u32> tickets;
  std::size_t text_bytes = 0;
  for (u32 index = 0; index < shard_count; ++index) {
    Shard& shard = shards_[index];
    shard.slots = std::vector<Slot>();
    text_bytes += shard.text.size();
    for (u32 entry = 0; entry < shard.size(); ++entry) tickets.push_back(entry * shard_count + index);
  }
  if (tickets.empty()) return {};
  std::vector<u32> index_of_ticket(std::ranges::max(tickets) + 1);
  const auto name_of = [this](u32 ticket) {
    return shards_[ticket % shard_count].name(ticket / shard_count);
  };
  std::ranges::sort(tickets, {}, name_of);

  struct Storage {
    std::vector<u64> ends;
    std::string text;
  };
  const auto storage = std::make_shared<Storage>();
  storage->ends.reserve(tickets.size());
  storage->text.reserve(text_bytes);
  for (const u32 ticket : tickets) {
    index_of_ticket[ticket] = static_cast<u32>(storage->ends.size());
    storage->text += name_of(ticket);
    storage->ends.push_back(storage->text.size());
  }
  shards_.clear();
  const NameArrays arrays{
      .size = static_cast<u32>(tickets.size()), .ends = storage->ends, .text = storage->text};
  return {NamesAccess::adopt(arrays, storage), std::move(index_of_ticket)};
}

}  // namespace formats
}  // namespace lockstep
