#include "library/match/subsets.h"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "library/match/frequency.h"

namespace lockstep::match {

bool has_conditions(const Automaton& automaton) {
  const auto has_one = [](const std::vector<Edge>& edges) {
    return std::ranges::any_of(edges, [](const Edge& edge) { return edge.condition != always; });
  };
  return has_one(automaton.starts) || has_one(automaton.accepts) ||
         std::ranges::any_of(automaton.follows, has_one);
}

Condition contexts_before(Side before, u8 byte) {
  return context_of(before, side_of(byte)) | (byte == '\r' ? context_of(before, Side::Crlf) : 0);
}

ByteClasses::ByteClasses(const Automaton& automaton) {
  std::unordered_set<ByteSet> seen;
  const auto split_by = [&](const ByteSet& set) {
    if (!seen.insert(set).second) return;
    std::array<u16, 512> split{};
    examples.clear();
    for (u32 byte = 0; byte < of_byte.size(); ++byte) {
      u16& number = split[2 * of_byte[byte] + (set[byte] ? 1 : 0)];
      if (number == 0) {
        examples.push_back(static_cast<u8>(byte));
        number = static_cast<u16>(examples.size());
      }
      of_byte[byte] = static_cast<u8>(number - 1);
    }
  };
  std::ranges::for_each(automaton.bytes, split_by);
  if (has_conditions(automaton)) {
    ByteSet word;
    for (u32 byte = 0; byte < word.size(); ++byte) word[byte] = side_of(byte) == Side::Word;
    for (const ByteSet& set : {word, ByteSet().set('\n'), ByteSet().set('\r')}) split_by(set);
  }
  frequencies.resize(size());
  for (u32 byte = 0; byte < of_byte.size(); ++byte)
    frequencies[of_byte[byte]] += frequency(static_cast<u8>(byte));
}

Subsets::Subsets(const Automaton& automaton, const ByteClasses& classes, bool restarts)
    : automaton_(automaton),
      classes_(classes),
      restarts_(restarts),
      has_conditions_(has_conditions(automaton)),
      words_(std::max((automaton.size() + 63) / 64, 1U)),
      rows_(std::size_t{words_} * classes.size()),
      advances_(words_) {
  for (u32 state = 0; state < automaton.size(); ++state) {
    const u64 bit = u64{1} << state % 64;
    for (u32 row = 0; row < classes.size(); ++row)
      rows_[row * words_ + state / 64] |= automaton.bytes[state][classes.examples[row]] ? bit : 0;
    const std::vector<Edge>& follows = automaton.follows[state];
    if (follows.size() == 1 && follows.front() == Edge{state + 1, always}) advances_[state / 64] |= bit;
  }
}

u32 Subsets::find(std::span<const u64> states, Side before) {
  if (!has_conditions_) before = Side::Other;
  u64 hash = static_cast<u64>(before);
  for (const u64 word : states) hash = std::rotl((hash ^ word) * 0x9E3779B97F4A7C15, 29);
  for (auto [known, end] = by_hash_.equal_range(hash); known != end; ++known) {
    if (sides_[known->second] == before && std::ranges::equal(this->states(known->second), states))
      return known->second;
  }
  by_hash_.emplace(hash, size());
  states_.insert(states_.end(), states.begin(), states.end());
  sides_.push_back(before);
  return size() - 1;
}

Condition Subsets::accepted(u32 subset, u32 first, u32 end) const {
  Condition contexts = 0;
  for (const auto& [state, condition] : automaton_.accepts) {
    if (state >= first && state < end && (states(subset)[state / 64] >> state % 64 & 1) != 0)
      contexts |= condition;
  }
  return contexts;
}

void Subsets::collect_follows(u32 subset, Condition contexts, std::span<u64> reached) const {
  const auto add = [&](const std::vector<Edge>& edges) {
    for (const auto& [state, condition] : edges)
      reached[state / 64] |= (condition & contexts) != 0 ? u64{1} << state % 64 : 0;
  };
  u64 carried = 0;
  for (u32 word = 0; word < words_; ++word) {
    const u64 live = states(subset)[word];
    reached[word] |= (live & advances_[word]) << 1 | carried;
    carried = (live & advances_[word]) >> 63;
    for (u64 pending = live & ~advances_[word]; pending != 0; pending &= pending - 1)
      add(automaton_.follows[64 * word + std::countr_zero(pending)]);
  }
  if (restarts_) add(automaton_.starts);
}

void Subsets::for_each_step(u32 subset, const std::function<void(u32, std::span<const u64>)>& visit) {
  // What may follow depends only on the byte's side, and is worked out once for each.
  std::vector<u64> memory(std::size_t{words_} * (sides_after + 1));
  const auto part = [&](u32 index) { return std::span(memory).subspan(std::size_t{index} * words_, words_); };
  std::array<bool, sides_after> is_known{};
  const std::span<u64> next = part(sides_after);
  for (u32 row = 0; row < classes_.size(); ++row) {
    const u8 byte = classes_.examples[row];
    const u32 kind = has_conditions_ ? static_cast<u32>(byte == '\r' ? Side::Crlf : side_of(byte)) : 0;
    if (!is_known[kind]) collect_follows(subset, contexts_before(side(subset), byte), part(kind));
    is_known[kind] = true;
    for (u32 word = 0; word < words_; ++word) next[word] = part(kind)[word] & rows_[row * words_ + word];
    visit(row, next);
  }
}

}  // namespace lockstep::match
