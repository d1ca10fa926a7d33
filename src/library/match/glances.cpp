#include "library/match/glances.h"

#include <algorithm>
#include <limits>
#include <queue>

namespace lockstep::match {
namespace {

constexpr std::array<Side, 4> sides = {Side::FileEdge, Side::Newline, Side::Word, Side::Other};
// A word may be far more common than its letters say, so no anchor counts as very rare.
constexpr double least_share = 1e-6;
constexpr u32 most_steps = std::numeric_limits<u16>::max();

// Read backwards, a `\r` is not known to start a CRLF, so any other byte is taken for one that may.
Condition mirrored(Condition condition) {
  if (condition == always) return always;
  Condition mirror = 0;
  for (const Side left : sides) {
    for (const Side right : sides) {
      const Condition own =
          context_of(left, right) | (right == Side::Other ? context_of(left, Side::Crlf) : 0);
      if ((condition & own) != 0) mirror |= context_of(right, left);
    }
  }
  return mirror;
}

Automaton reversed(const Automaton& automaton) {
  Automaton mirror{.bytes = automaton.bytes, .follows = std::vector<std::vector<Edge>>(automaton.size())};
  for (u32 state = 0; state < automaton.size(); ++state) {
    for (const Edge& edge : automaton.follows[state])
      mirror.follows[edge.state].push_back({state, mirrored(edge.condition)});
  }
  for (const Edge& edge : automaton.starts) mirror.accepts.push_back({edge.state, mirrored(edge.condition)});
  return mirror;
}

// The bytes from the anchor on that every match has, and that are all of its class.
u32 run_from(const Automaton& automaton, u32 anchor) {
  u32 last = anchor;
  while (!automaton.is_accepting[last] && automaton.follows[last].size() == 1 &&
         automaton.follows[last].front() == Edge{last + 1, always} &&
         automaton.bytes[last + 1] == automaton.bytes[anchor])
    ++last;
  return last + 1 - anchor;
}

/// Writes the rows of one direction, the likeliest subset first.
class GlanceWriter {
 public:
  GlanceWriter(std::vector<u16>& steps, const Automaton& automaton, const ByteClasses& classes)
      : steps_(steps),
        automaton_(automaton),
        classes_(classes),
        subsets_(automaton, classes, false),
        base_(static_cast<u32>(steps.size())) {
    steps_.resize(base_ + glance_answer::FirstRow);
  }

  /// Gives the pair (base, first row) of a glance at this anchor.
  u64 add_anchor(u32 anchor, double share) {
    if (std::ranges::count(automaton_.accepts, Edge{anchor, always}) != 0 || !has_room())
      return pair_of(base_, glance_answer::Maybe);
    const u32 row = add_row();
    std::vector<u64> states(subsets_.words());
    states[anchor / 64] = u64{1} << anchor % 64;
    const double chance = std::max(share, least_share) / frequency_of(anchor);
    for (u32 column = 0; column < classes_.size(); ++column) {
      if (automaton_.bytes[anchor][classes_.examples[column]]) link(row, column, states, chance);
    }
    return pair_of(base_, row);
  }

  void finish(u32 most_states) {
    for (u32 written = 0; !waiting_.empty() && written < most_states && has_room();) {
      const u32 subset = waiting_.top().second;
      waiting_.pop();
      if (known_[subset].row != glance_answer::Maybe) continue;
      write(subset);
      ++written;
    }
    for (const auto& [step, subset] : links_) steps_[step] = static_cast<u16>(known_[subset].row);
  }

 private:
  struct Known {
    double chance = 0;  ///< The share of positions from which a glance comes here.
    double queued = 0;  ///< The chance with which it last joined the queue.
    u32 row = glance_answer::Maybe;
    Condition accepted = 0;
  };

  double frequency_of(u32 state) const {
    double sum = 0;
    for (u32 column = 0; column < classes_.size(); ++column)
      sum += automaton_.bytes[state][classes_.examples[column]] ? classes_.frequencies[column] : 0;
    return sum;
  }

  bool has_room() const { return steps_.size() - base_ + classes_.size() <= most_steps; }

  u32 add_row() {
    steps_.resize(steps_.size() + classes_.size(), glance_answer::No);
    return static_cast<u32>(steps_.size()) - classes_.size() - base_;
  }

  void link(u32 row, u32 column, std::span<const u64> states, double chance) {
    const u32 subset = subsets_.find(states, side_of(classes_.examples[column]));
    if (subset == known_.size()) known_.push_back({.accepted = subsets_.accepted(subset)});
    links_.emplace_back(base_ + row + column, subset);
    Known& target = known_[subset];
    if (target.row != glance_answer::Maybe || target.accepted == always) return;
    target.chance += chance * classes_.frequencies[column];
    if (target.chance < 1.5 * target.queued) return;
    target.queued = target.chance;
    waiting_.emplace(target.chance, subset);
  }

  void write(u32 subset) {
    const u32 row = known_[subset].row = add_row();
    const Known own = known_[subset];
    subsets_.for_each_step(subset, [&](u32 column, std::span<const u64> states) {
      if ((own.accepted & contexts_before(subsets_.side(subset), classes_.examples[column])) != 0) {
        steps_[base_ + row + column] = glance_answer::Maybe;
      } else if (std::ranges::max(states) != 0) {
        link(row, column, states, own.chance);
      }
    });
  }

  std::vector<u16>& steps_;
  const Automaton& automaton_;
  const ByteClasses& classes_;
  Subsets subsets_;
  u32 base_;
  std::vector<Known> known_;
  std::priority_queue<std::pair<double, u32>> waiting_;
  std::vector<std::pair<u32, u32>> links_;  ///< Each step that leads to a subset, and that subset.
};

}  // namespace

std::vector<u32> add_glances(Tables& tables, const Automaton& automaton, const ByteClasses& classes,
                             std::span<const Anchor> anchors, u32 most_states) {
  std::vector<u32> glances;
  for (std::size_t i = 0; i < anchors.size(); ++i) {
    glances.push_back(static_cast<u32>(tables.data.size()));
    tables.data.resize(tables.data.size() + glance_part::Count);
    tables.data[glances[i] + glance_part::Run] = run_from(automaton, anchors[i].state);
  }
  const auto write = [&](const Automaton& direction, u32 part, u32 most) {
    GlanceWriter writer(tables.glance_steps, direction, classes);
    for (std::size_t i = 0; i < anchors.size(); ++i)
      tables.data[glances[i] + part] = writer.add_anchor(anchors[i].state, anchors[i].share);
    writer.finish(most);
  };
  write(automaton, glance_part::Forwards, most_states);
  const auto is_start = [&](const Anchor& anchor) {
    return std::ranges::binary_search(automaton.starts, Edge{anchor.state, always});
  };
  if (!std::ranges::all_of(anchors, is_start)) {
    write(reversed(automaton), glance_part::Backwards, most_states / 2);
  } else {
    for (const u32 glance : glances)
      tables.data[glance + glance_part::Backwards] = pair_of(0, glance_answer::Maybe);
  }
  return glances;
}

}  // namespace lockstep::match
