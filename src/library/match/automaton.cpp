#include "library/match/automaton.h"

#include <fmt/core.h>

#include <algorithm>

#include "library/match/codes.h"

namespace lockstep::match {
namespace {

// Nodes and edges. `(?:a?){2000}` has few states, but an edge for each pair of them.
constexpr u64 most_parts = 500'000;

struct Fragment {
  std::vector<Edge> first;
  std::vector<Edge> last;
  Condition where_empty = always;
  Outline outline;
};

void add_edges(std::vector<Edge>& to, const std::vector<Edge>& from, Condition condition) {
  if (condition == 0) return;
  for (const Edge& edge : from) {
    const Condition both = edge.condition & condition;
    if (both != 0) to.push_back({edge.state, both});
  }
}

void merge_parallel_edges(std::vector<Edge>& edges) {
  std::ranges::sort(edges);
  std::size_t kept = 0;
  for (const Edge edge : edges) {
    if (kept == 0 || edges[kept - 1].state != edge.state) edges[kept++] = edge;
    edges[kept - 1].condition |= edge.condition;
  }
  edges.resize(kept);
}

class Builder {
 public:
  explicit Builder(const Pattern& pattern) : pattern_(pattern) {}

  Automaton finish(const Node& root) {
    Fragment whole = build(root);
    automaton_.starts = std::move(whole.first);
    automaton_.accepts = std::move(whole.last);
    automaton_.outline = std::move(whole.outline);
    merge_parallel_edges(automaton_.starts);
    merge_parallel_edges(automaton_.accepts);
    for (std::vector<Edge>& edges : automaton_.follows) merge_parallel_edges(edges);
    automaton_.is_accepting.resize(automaton_.size());
    for (const Edge& edge : automaton_.accepts) automaton_.is_accepting[edge.state] = true;
    return std::move(automaton_);
  }

 private:
  void spend(u64 parts) {
    parts_ += parts;
    if (parts_ <= most_parts && automaton_.size() <= max_regex_states) return;
    refuse(pattern_, latest_repeat_, codes::pattern_too_large,
           parts_ > most_parts
               ? fmt::format("the expression has more than {} parts and transitions", most_parts)
               : fmt::format("the expression has more than {} states", max_regex_states),
           "lower its counts, use `+` or `*`, or give each alternative a line of its own. A class like "
           "`\\pL` takes hundreds of states, but in a rule only one.");
  }

  void connect(const std::vector<Edge>& from, const std::vector<Edge>& to) {
    spend(from.size() * to.size());
    for (const Edge& edge : from) add_edges(automaton_.follows[edge.state], to, edge.condition);
  }

  Fragment build(const Node& node) {
    const u32 state = automaton_.size();
    if (node.kind == Node::Kind::Bytes) {
      automaton_.bytes.push_back(node.bytes);
      automaton_.follows.emplace_back();
    }
    spend(1);
    switch (node.kind) {
      case Node::Kind::Bytes:
        return {{{state, always}}, {{state, always}}, 0, {Outline::Kind::State, state, 1}};
      case Node::Kind::Assertion: return {.where_empty = node.condition, .outline = {.first_state = state}};
      case Node::Kind::Choice: return choice(node);
      case Node::Kind::Repeat: return repeat(node);
      case Node::Kind::Sequence: break;
    }
    std::vector<Fragment> parts;
    parts.reserve(node.children.size());
    for (const Node& child : node.children) parts.push_back(build(child));
    return chain(parts, parts.size(), state);
  }

  Fragment choice(const Node& node) {
    Fragment all{.where_empty = 0, .outline = {Outline::Kind::Choice, automaton_.size()}};
    for (const Node& child : node.children) {
      Fragment branch = build(child);
      add_edges(all.first, branch.first, always);
      add_edges(all.last, branch.last, always);
      all.where_empty |= branch.where_empty;
      all.outline.longest = std::max(all.outline.longest, branch.outline.longest);
      all.outline.children.push_back(std::move(branch.outline));
    }
    return all;
  }

  Fragment repeat(const Node& node) {
    const u32 state = automaton_.size();
    std::vector<Fragment> copies;
    while (copies.size() < (node.most == unbounded ? std::max(node.least, 1U) : node.most)) {
      latest_repeat_ = node.offset;
      copies.push_back(build(node.children.front()));
    }
    if (node.most == unbounded) {
      connect(copies.back().last, copies.back().first);
      copies.back().outline.longest = unbounded;
    }
    return chain(copies, node.least, state);
  }

  // The parts in a row, which may end before any part past the `required` ones.
  Fragment chain(std::vector<Fragment>& parts, std::size_t required, u32 first_state) {
    Fragment rest{.outline = {Outline::Kind::Sequence, first_state}};
    for (std::size_t i = parts.size(); i-- > 0;) {
      Fragment& part = parts[i];
      connect(part.last, rest.first);
      add_edges(rest.last, part.last, rest.where_empty);
      if (part.where_empty != 0) spend(rest.first.size());
      add_edges(part.first, rest.first, part.where_empty);
      rest.first = std::move(part.first);
      rest.where_empty = i < required ? rest.where_empty & part.where_empty : always;
      rest.outline.longest = add_lengths(rest.outline.longest, part.outline.longest);
      if (i >= required)
        part.outline = {Outline::Kind::Optional, part.outline.first_state, part.outline.longest};
    }
    for (Fragment& part : parts) rest.outline.children.push_back(std::move(part.outline));
    return rest;
  }

  const Pattern& pattern_;
  Automaton automaton_;
  u64 parts_ = 0;
  u32 latest_repeat_ = 0;
};

}  // namespace

Automaton build_automaton(const Pattern& pattern, const Node& root) { return Builder(pattern).finish(root); }

}  // namespace lockstep::match
