#include "library/match/characters.h"

#include <llvm/Support/Unicode.h>

#include <algorithm>
#include <map>

namespace lockstep::match {
namespace {

using Range = CharacterSet::Range;

constexpr u32 last_ascii = 0x7F;
constexpr u32 last_byte = 0xFF;
// Unicode has letters with cases only in its first two planes.
constexpr u32 last_with_cases = 0x1FFFF;

/// Each character with each of its other cases, in ascending order.
using CasePairs = std::vector<std::pair<u32, u32>>;

CasePairs case_pairs_up_to(u32 last) {
  std::map<u32, std::vector<u32>> by_folded;
  for (u32 character = 0; character <= last; ++character) {
    const auto folded = static_cast<u32>(llvm::sys::unicode::foldCharSimple(static_cast<int>(character)));
    if (folded != character && folded <= last)
      by_folded.try_emplace(folded, 1, folded).first->second.push_back(character);
  }
  CasePairs pairs;
  for (const auto& [folded, cases] : by_folded) {
    for (const u32 one : cases) {
      for (const u32 other : cases) {
        if (one != other) pairs.emplace_back(one, other);
      }
    }
  }
  std::ranges::sort(pairs);
  return pairs;
}

// Each table is made at its first use, since Unicode's takes milliseconds.
template <u32 Last>
const CasePairs& case_pairs() {
  static const CasePairs pairs = case_pairs_up_to(Last);
  return pairs;
}

const CasePairs& case_pairs_of(Encoding encoding) {
  if (encoding == Encoding::Bytes) return case_pairs<last_ascii>();
  return encoding == Encoding::Latin1 ? case_pairs<last_byte>() : case_pairs<last_with_cases>();
}

/// The part of the ranges from `low` to `high`, counted from `origin`.
std::vector<Range> clipped(std::span<const Range> ranges, u32 low, u32 high, u32 origin = 0) {
  std::vector<Range> part;
  for (const Range& range : ranges) {
    if (range.low <= high && range.high >= low)
      part.push_back({std::max(range.low, low) - origin, std::min(range.high, high) - origin});
  }
  return part;
}

Node one_byte_of(std::span<const Range> ranges, u32 marker) {
  Node node{.kind = Node::Kind::Bytes};
  for (const Range& range : ranges) {
    for (u32 value = range.low; value <= range.high; ++value) node.bytes.set(marker | value);
  }
  return node;
}

Node any_of(std::vector<Node> branches) {
  if (branches.size() == 1) return std::move(branches.front());
  if (branches.empty()) return {.kind = Node::Kind::Bytes};
  return {.kind = Node::Kind::Choice, .children = std::move(branches)};
}

// Spells numbers as UTF-8 does: a byte with `marker` and their top bits, and then `tail` bytes of 6 bits
// each. First bytes that have the same continuations share a branch.
void add_branches(std::vector<Node>& branches, std::span<const Range> ranges, u32 marker, u32 tail) {
  if (ranges.empty()) return;
  if (tail == 0) return branches.push_back({.children = {one_byte_of(ranges, marker)}});

  struct Group {
    std::vector<Range> continuations;
    ByteSet first_bytes;
  };
  std::vector<Group> groups;
  const u32 block = 1U << (6 * tail);
  for (u32 top = ranges.front().low / block; top <= ranges.back().high / block; ++top) {
    std::vector<Range> continuations = clipped(ranges, top * block, (top + 1) * block - 1, top * block);
    if (continuations.empty()) continue;
    auto group = std::ranges::find(groups, continuations, &Group::continuations);
    if (group == groups.end()) group = groups.insert(group, {std::move(continuations)});
    group->first_bytes.set(marker | top);
  }
  for (const Group& group : groups) {
    std::vector<Node> rest;
    add_branches(rest, group.continuations, 0x80, tail - 1);
    branches.push_back({.children = {{.kind = Node::Kind::Bytes, .bytes = group.first_bytes}}});
    append(branches.back(), any_of(std::move(rest)));
  }
}

}  // namespace

void CharacterSet::add(u32 low, u32 high) {
  const auto first =
      std::ranges::partition_point(ranges_, [&](const Range& old) { return old.high + 1 < low; });
  auto last = first;
  for (; last != ranges_.end() && last->low <= high + 1; ++last) {
    low = std::min(low, last->low);
    high = std::max(high, last->high);
  }
  ranges_.insert(ranges_.erase(first, last), {low, high});
}

void CharacterSet::add(const CharacterSet& other) {
  for (const Range& range : other.ranges_) add(range.low, range.high);
}

bool CharacterSet::contains(u32 character) const {
  const auto range = std::ranges::lower_bound(ranges_, character, {}, &Range::high);
  return range != ranges_.end() && range->low <= character;
}

CharacterSet CharacterSet::complement(Encoding encoding) const {
  CharacterSet others;
  u32 next = 0;
  for (const Range& range : ranges_) {
    if (range.low > next) others.ranges_.push_back({next, range.low - 1});
    next = range.high + 1;
  }
  const u32 last = encoding == Encoding::Utf8 ? last_code_point : last_byte;
  if (next <= last) others.ranges_.push_back({next, last});
  return others;
}

CharacterSet CharacterSet::in_all_cases(Encoding encoding) const {
  const CasePairs& pairs = case_pairs_of(encoding);
  CharacterSet all = *this;
  for (const Range& range : ranges_) {
    for (auto pair = std::ranges::lower_bound(pairs, std::pair(range.low, 0U));
         pair != pairs.end() && pair->first <= range.high; ++pair) {
      if (pair->second < range.low || pair->second > range.high) all.add(pair->second, pair->second);
    }
  }
  return all;
}

Node CharacterSet::spelled(Encoding encoding) const {
  if (encoding != Encoding::Utf8 || ranges_.empty() || ranges_.back().high <= last_ascii)
    return one_byte_of(ranges_, 0);

  std::vector<Node> branches;
  add_branches(branches, clipped(ranges_, 0, last_ascii), 0, 0);
  add_branches(branches, clipped(ranges_, 0x80, 0x7FF), 0xC0, 1);
  if (ranges_.back().low <= 0x80 && ranges_.back().high == last_code_point) {
    // As in RE2, a class with every character beyond ASCII tests only the first byte of the longer forms.
    // That saves half of its states.
    add_branches(branches, std::array{Range{0, 0xFFFF}}, 0xE0, 2);
    add_branches(branches, std::array{Range{0, 0x13FFFF}}, 0xF0, 3);
  } else {
    add_branches(branches, clipped(ranges_, 0x800, 0xFFFF), 0xE0, 2);
    add_branches(branches, clipped(ranges_, 0x10000, last_code_point), 0xF0, 3);
  }
  return any_of(std::move(branches));
}

}  // namespace lockstep::match
