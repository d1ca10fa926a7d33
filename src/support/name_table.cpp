#include "support/name_table.h"

#include <utility>

namespace lockstep {

u32 NameTable::hash_of(std::string_view text) {
  return static_cast<u32>(std::hash<std::string_view>{}(text));
}

std::size_t NameTable::place_of(std::string_view text, u32 hash) const {
  for (std::size_t probe = hash;; ++probe) {
    const std::size_t place = probe & (table_.size() - 1);
    const Entry entry = table_[place];
    if (entry.name == absent || (entry.hash == hash && texts_[entry.name] == text)) return place;
  }
}

u32 NameTable::add(std::string_view text) {
  if (2 * texts_.size() >= table_.size()) {
    for (const Entry entry : std::exchange(table_, std::vector<Entry>(4 * table_.size()))) {
      if (entry.name != absent) table_[place_of(texts_[entry.name], entry.hash)] = entry;
    }
  }
  const u32 hash = hash_of(text);
  Entry& entry = table_[place_of(text, hash)];
  if (entry.name != absent) return entry.name;
  entry = {hash, static_cast<u32>(texts_.size())};
  texts_.push_back(text);
  return entry.name;
}

}  // namespace lockstep
