#include "library/match/serial.h"

#include <algorithm>
#include <numeric>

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

bool holds(Condition condition, std::string_view text, u64 at) {
  return (condition & context_of(at == 0 ? Side::FileEdge : side_of(text[at - 1]),
                                 at == text.size() ? Side::FileEdge : side_of(text[at]))) != 0;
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
                           [&](u64 at) { return holds(node.condition, text, at); });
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
                          const Offsets ends = ends_of(root, files[file], {start});
                          if (!ends.empty()) found.push_back({file, ends.back(), pattern, start});
                          start = ends.empty() ? start + 1 : ends.back();
                        }
                      });
}

}  // namespace lockstep::match::serial
