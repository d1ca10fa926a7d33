#include "library/match/serial.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "library/match/syntax.h"

namespace lockstep::match::serial {
namespace {

/// Ascending.
using Offsets = std::vector<u64>;

Offsets either(const Offsets& a, const Offsets& b) {
  Offsets all;
  std::ranges::set_union(a, b, std::back_inserter(all));
  return all;
}

// Where the node can end, if it starts at any of `starts`.
Offsets ends_of(const Node& node, std::string_view text, Offsets starts) {
  Offsets ends;
  switch (node.kind) {
    case Node::Kind::Bytes:
      for (const u64 at : starts) {
        if (at < text.size() && node.bytes[static_cast<u8>(text[at])]) ends.push_back(at + 1);
      }
      break;
    case Node::Kind::Assertion:
      std::ranges::copy_if(starts, std::back_inserter(ends),
                           [&](u64 at) { return (node.condition & context_at(text, at)) != 0; });
      break;
    case Node::Kind::Sequence:
      for (const Node& child : node.children) starts = ends_of(child, text, std::move(starts));
      return starts;
    case Node::Kind::Choice:
      for (const Node& child : node.children) ends = either(ends, ends_of(child, text, starts));
      break;
    case Node::Kind::Repeat:
      for (u32 count = 0; !starts.empty(); ++count) {
        if (count >= node.least && std::ranges::includes(ends, starts)) break;
        if (count >= node.least) ends = either(ends, starts);
        if (count == node.most) break;
        starts = ends_of(node.children.front(), text, std::move(starts));
      }
      break;
  }
  return ends;
}

// As `ends_of`, but the starts and the ends are in the order in which backtracking would try them.
std::vector<u64> preferred_ends(const Node& node, std::string_view text, std::vector<u64> starts) {
  if (node.kind == Node::Kind::Bytes || node.kind == Node::Kind::Assertion)
    return ends_of(node, text, std::move(starts));
  if (node.kind == Node::Kind::Sequence) {
    for (const Node& child : node.children) starts = preferred_ends(child, text, std::move(starts));
    return starts;
  }
  std::vector<u64> ends;
  std::set<u64> listed;
  const auto add = [&](u64 end) {
    if (listed.insert(end).second) ends.push_back(end);
  };
  std::set<std::pair<u32, u64>> tried;
  const std::function<void(u32, u64)> repeat = [&](u32 count, u64 at) {
    if (!tried.emplace(node.most == unbounded ? std::min(count, node.least) : count, at).second) return;
    if (count >= node.least && node.is_lazy) add(at);
    if (count < node.most) {
      for (const u64 end : preferred_ends(node.children.front(), text, {at})) repeat(count + 1, end);
    }
    if (count >= node.least) add(at);
  };
  for (const u64 start : starts) {
    if (node.kind == Node::Kind::Repeat) {
      repeat(0, start);
      continue;
    }
    for (const Node& child : node.children) std::ranges::for_each(preferred_ends(child, text, {start}), add);
  }
  return ends;
}

std::optional<u64> end_of_span(const Node& root, std::string_view text, u64 start) {
  const Offsets ends = ends_of(root, text, {start});
  if (ends.empty()) return std::nullopt;
  return has_lazy_repeat(root) ? preferred_ends(root, text, {start}).front() : ends.back();
}

template <class Result, class Find>
std::vector<Result> in_all(std::span<const Pattern> patterns, std::span<const std::string> files,
                           const Find& find) {
  std::vector<Result> results;
  for (u32 pattern = 0; pattern < patterns.size(); ++pattern) {
    const Node root = parse_pattern(patterns[pattern]);
    for (u64 file = 0; file < files.size(); ++file) find(root, pattern, file, results);
  }
  std::ranges::sort(results);
  return results;
}

}  // namespace

std::vector<Match> ends(std::span<const Pattern> patterns, std::span<const std::string> files) {
  return in_all<Match>(patterns, files,
                       [&](const Node& root, u32 pattern, u64 file, std::vector<Match>& found) {
                         Offsets everywhere(files[file].size());
                         std::iota(everywhere.begin(), everywhere.end(), 0);
                         for (const u64 end : ends_of(root, files[file], everywhere))
                           found.push_back({file, end, pattern});
                       });
}

std::vector<Span> spans(std::span<const Pattern> patterns, std::span<const std::string> files) {
  return in_all<Span>(patterns, files,
                      [&](const Node& root, u32 pattern, u64 file, std::vector<Span>& found) {
                        for (u64 start = 0; start < files[file].size();) {
                          const std::optional<u64> end = end_of_span(root, files[file], start);
                          if (end) found.push_back({file, *end, pattern, start});
                          start = end.value_or(start + 1);
                        }
                      });
}

}  // namespace lockstep::match::serial
