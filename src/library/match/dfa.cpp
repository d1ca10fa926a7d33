#include "library/match/dfa.h"

#include <algorithm>

#include "library/match/frequency.h"

namespace lockstep::match {
namespace {

constexpr u32 most_states = 4096;
constexpr u32 most_words = 64;
constexpr u64 most_pair_steps = 1 << 20;
// Skipping pays only where it is seldom interrupted.
constexpr double most_loud_share = 0.02;

bool depends_on_crlf(const std::vector<Edge>& edges) {
  return std::ranges::any_of(edges, [](const Edge& edge) { return tells_crlf_apart(edge.condition); });
}

void add_shifted(std::vector<Edge>& to, const std::vector<Edge>& edges, u32 by) {
  for (const Edge& edge : edges) to.push_back({edge.state + by, edge.condition});
}

}  // namespace

std::unique_ptr<Dfa> Dfa::of(const Tables& tables, std::span<const u32> regexes) {
  if (regexes.size() > most_dfa_members) return nullptr;
  Automaton all;
  std::vector<u32> first_states = {0};
  for (const u32 regex : regexes) {
    const Pattern pattern = given_pattern(tables, tables.header(regex, field::Pattern));
    const Automaton own = build_automaton(pattern, parse_pattern(pattern));
    const u32 first = all.size();
    const u32 end = first + 64 * tables.header(regex, field::Words);
    if (end > 64 * most_words || first + own.size() > end || depends_on_crlf(own.starts) ||
        std::ranges::any_of(own.follows, depends_on_crlf)) {
      return nullptr;
    }
    all.bytes.insert(all.bytes.end(), own.bytes.begin(), own.bytes.end());
    for (const std::vector<Edge>& edges : own.follows) add_shifted(all.follows.emplace_back(), edges, first);
    add_shifted(all.starts, own.starts, first);
    add_shifted(all.accepts, own.accepts, first);
    all.bytes.resize(end);
    all.follows.resize(end);
    first_states.push_back(end);
  }
  const std::vector<u64> none(all.size() / 64);
  auto dfa = std::make_unique<Dfa>(std::move(all), std::move(first_states));
  return dfa->state_of(none, Side::FileEdge) ? std::move(dfa) : nullptr;
}

Dfa::Dfa(Automaton automaton, std::vector<u32> first_states)
    : automaton_(std::move(automaton)),
      first_states_(std::move(first_states)),
      classes_(automaton_),
      subsets_(automaton_, classes_, true) {}

std::optional<u32> Dfa::state_of(std::span<const u64> live, Side before) {
  // The states that are carried into a window may be new, so there is room for those beyond the first ones.
  const u32 most = targets_.empty() ? most_states : 2 * most_states;
  const u32 wanted = subsets_.find(live, before);
  for (auto subset = static_cast<u32>(targets_.size() / classes_.size()); subset < size(); ++subset) {
    if (size() > most) return std::nullopt;
    subsets_.for_each_step(subset, [&](u32 column, std::span<const u64> states) {
      targets_.push_back(subsets_.find(states, side_of(classes_.examples[column])));
    });
  }
  return row_of(wanted);
}

u32 Dfa::add_accepts(std::vector<u32>& accepts, u32 subset) const {
  if (subsets_.accepted(subset) == 0) return 0;
  const auto list = static_cast<u32>(accepts.size());
  accepts.push_back(0);
  for (u32 member = 0; member + 1 < first_states_.size(); ++member) {
    const Condition condition = subsets_.accepted(subset, first_states_[member], first_states_[member + 1]);
    if (condition == 0) continue;
    accepts.insert(accepts.end(), {member, condition});
    ++accepts[list];
  }
  return list;
}

u32 Dfa::stops_of(u32 subset) const {
  std::vector<u8> loud;
  double share = 0;
  for (u32 byte = 0; byte < classes_.of_byte.size() && loud.size() <= most_stops; ++byte) {
    if (next(subset, classes_.of_byte[byte]) == subset) continue;
    loud.push_back(static_cast<u8>(byte));
    share += frequency(loud.back());
  }
  if (loud.size() > most_stops || share > most_loud_share || subsets_.accepted(subset) != 0) return 0;
  if (loud.empty()) loud.push_back(1);  // Any byte will do.
  u32 stops = 0;
  for (u32 i = 0; i < most_stops; ++i) stops = stops << 8 | loud[i % loud.size()];
  return stops;
}

void Dfa::add_pairs(DfaTables& tables) const {
  const u32 columns = classes_.size();
  const u32 length = pair_field::Count + columns * columns;
  if (u64{length} * (size() + 1) > most_pair_steps) return;
  for (u32 byte = 0; byte < classes_.of_byte.size(); ++byte)  // The second byte adds its `Column`.
    tables.maps[byte_map::FirstOfPair + byte] =
        classes_.of_byte[byte] * columns + pair_field::Count - dfa_field::Count;
  const auto accepts = [&](u32 subset) { return tables.steps[row_of(subset) + dfa_field::Accepts] != 0; };
  tables.pairs.resize(length);
  for (u32 subset = 0; subset < size(); ++subset) {
    tables.steps[row_of(subset) + dfa_field::PairRow] = (subset + 1) * length;
    tables.pairs.push_back(row_of(subset));
    for (u32 pair = 0; pair < columns * columns; ++pair) {
      const u32 middle = next(subset, pair / columns);
      const u32 target = next(middle, pair % columns);
      tables.pairs.push_back(accepts(middle) || accepts(target) ? 0 : (target + 1) * length);
    }
  }
}

DfaTables Dfa::tables() const {
  DfaTables tables{
      .steps = std::vector<u32>(row_of(size())), .accepts = {0}, .maps = std::vector<u32>(byte_map::End)};
  for (u32 byte = 0; byte < classes_.of_byte.size(); ++byte)
    tables.maps[byte_map::Column + byte] = dfa_field::Count + classes_.of_byte[byte];
  for (u32 subset = 0; subset < size(); ++subset) {
    tables.steps[row_of(subset) + dfa_field::Accepts] = add_accepts(tables.accepts, subset);
    tables.steps[row_of(subset) + dfa_field::Rest] = stops_of(subset);
    for (u32 column = 0; column < classes_.size(); ++column)
      tables.steps[row_of(subset) + dfa_field::Count + column] = row_of(next(subset, column));
  }
  add_pairs(tables);
  return tables;
}

}  // namespace lockstep::match
