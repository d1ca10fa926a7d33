#include "library/match/anchors.h"

#include <algorithm>
#include <limits>

namespace lockstep::match {
namespace {

// Costs are in hits for each byte of text.
constexpr double impossible = std::numeric_limits<double>::infinity();
constexpr double cost_of_reading_all = 0.3;
constexpr double cost_of_a_gram = 2e-6;
// A narrow gram may give the filter one more tier, which tests every position once more.
constexpr std::array<double, widest_gram + 1> cost_of_width = {0, 2e-2, 1e-2, 2e-4, 1e-4};
constexpr u32 most_grams_of_a_state = 256;

ByteSet folded(const ByteSet& set) {
  static const ByteSet with_bit = [] {
    ByteSet bytes;
    for (u32 byte = 0; byte < bytes.size(); ++byte) bytes[byte] = (byte & case_bit) != 0;
    return bytes;
  }();
  return (set | set << case_bit) & with_bit;
}

struct Cut {
  double cost = impossible;
  std::vector<u32> states;
  u32 lead = 0;
  ByteSet lead_bytes;
};

class Chooser {
 public:
  explicit Chooser(const Automaton& automaton) : automaton_(automaton), states_(automaton.size()) {
    for (u32 state = 0; state < automaton.size(); ++state) {
      if (state > 0 && automaton.bytes[state] == automaton.bytes[state - 1]) {
        states_[state] = states_[state - 1];
        continue;
      }
      const ByteSet bytes = folded(automaton.bytes[state]);
      for (u32 byte = 0; byte < bytes.size(); ++byte) {
        if (!bytes[byte]) continue;
        states_[state].bytes.push_back(static_cast<u8>(byte));
        states_[state].share = std::min(states_[state].share + commonness(byte), 1.0);
      }
    }
    for (u32 state = 0; state < automaton.size(); ++state) {
      for (const Edge& edge : automaton.follows[state])
        states_[state].continuations += std::max<u64>(states_[edge.state].bytes.size(), 1);
    }
  }

  std::optional<Anchoring> choose() const {
    const Cut cut = cheapest_cut(automaton_.outline, 0, {});
    if (cut.cost > cost_of_reading_all) return std::nullopt;
    Anchoring anchoring{.lead = cut.lead, .lead_bytes = cut.lead_bytes};
    for (const u32 state : cut.states) {
      anchoring.anchors.push_back({state});
      collect(path_from(state), {0}, anchoring.anchors.back().grams);
    }
    return anchoring;
  }

 private:
  struct State {
    std::vector<u8> bytes;
    double share = 0;
    u64 continuations = 0;
  };

  struct Path {
    u32 state;  ///< The last one.
    u32 width;
    double share;
    u64 grams;
    u64 grams_with_siblings;  ///< A bound on those of all paths, if they were like this one.
  };

  Path path_from(u32 state) const {
    const u64 grams = states_[state].bytes.size();
    return {state, 1, states_[state].share, grams, std::max<u64>(grams, 1)};
  }

  Path extended(const Path& path, u32 state) const {
    const std::vector<u8>& bytes = states_[state].bytes;
    const bool is_repeat = bytes.size() == 1 && bytes == states_[path.state].bytes;
    return {state, path.width + 1,
            path.share * (is_repeat ? commonness_after(bytes[0], bytes[0]) : states_[state].share),
            path.grams * bytes.size(), path.grams_with_siblings * states_[path.state].continuations};
  }

  static double cost_of_stopping(const Path& path) {
    return path.share + cost_of_a_gram * static_cast<double>(path.grams) + cost_of_width[path.width];
  }

  double cost_of_going_on(const Path& path) const {
    if (path.width == widest_gram || automaton_.is_accepting[path.state] ||
        path.grams_with_siblings * states_[path.state].continuations > most_grams_of_a_state) {
      return impossible;
    }
    double sum = 0;
    for (const Edge& edge : automaton_.follows[path.state]) sum += cost_of(extended(path, edge.state));
    return sum;
  }

  double cost_of(const Path& path) const { return std::min(cost_of_stopping(path), cost_of_going_on(path)); }

  // `before` has the strings that lead to the path's last state.
  void collect(const Path& path, const std::vector<u64>& before, std::vector<Gram>& grams) const {
    std::vector<u64> strings;
    for (const u64 start : before) {
      for (const u64 byte : states_[path.state].bytes)
        strings.push_back(start | byte << (8 * (path.width - 1)));
    }
    if (cost_of_stopping(path) < cost_of_going_on(path)) {
      for (const u64 bytes : strings) grams.push_back({bytes, path.width});
      return;
    }
    for (const Edge& edge : automaton_.follows[path.state])
      collect(extended(path, edge.state), strings, grams);
  }

  // Each hit walks back over the lead, and so does the end of each window. One that crosses lines is long.
  static double with_lead(double cost, u32 lead, const ByteSet& bytes) {
    if (lead != unbounded) return cost * (1 + std::min(lead, 64U) / 256.0);
    return bytes['\n'] && bytes['e'] ? cost + 0.1 : 1.5 * cost;
  }

  Cut cheapest_cut(const Outline& part, u32 lead, ByteSet lead_bytes) const {
    Cut best;
    switch (part.kind) {
      case Outline::Kind::Optional: break;
      case Outline::Kind::State:
        best = {with_lead(cost_of(path_from(part.first_state)), lead, lead_bytes),
                {part.first_state},
                lead,
                lead_bytes};
        break;
      case Outline::Kind::Choice:
        best.cost = 0;
        for (const Outline& branch : part.children) {
          const Cut cut = cheapest_cut(branch, lead, lead_bytes);
          best.cost += cut.cost;
          best.states.insert(best.states.end(), cut.states.begin(), cut.states.end());
          best.lead = std::max(best.lead, cut.lead);
          best.lead_bytes |= cut.lead_bytes;
        }
        break;
      case Outline::Kind::Sequence:
        for (u32 state = part.first_state; const Outline& child : part.children) {
          for (; state < child.first_state; ++state) lead_bytes |= automaton_.bytes[state];
          Cut cut = cheapest_cut(child, lead, lead_bytes);
          if (cut.cost < best.cost) best = std::move(cut);
          lead = add_lengths(lead, child.longest);
        }
        break;
    }
    return best;
  }

  const Automaton& automaton_;
  std::vector<State> states_;
};

}  // namespace

double commonness(u8 byte) {
  static const std::array<double, 256> shares = [] {
    constexpr std::array<std::pair<std::string_view, double>, 5> groups = {{
        {" ", 0.3},
        {"acdeilnorst_", 0.12},
        {"bfghmpu\n(),*", 0.06},
        {"kvwxy01/;.:=-\t", 0.03},
        {"jqz23456789\"#<>{}[]&'", 0.012},
    }};
    std::array<double, 256> all{};
    all.fill(0.003);
    for (const auto& [bytes, share] : groups) {
      for (const char member : bytes) all[member | case_bit] = std::max(all[member | case_bit], share);
    }
    return all;
  }();
  return shares[byte | case_bit];
}

// Rulers, indentation and padding repeat one byte.
double commonness_after(u8 before, u8 byte) {
  const u8 folded_byte = byte | case_bit;
  const bool is_letter = folded_byte >= 'a' && folded_byte <= 'z';
  return (before | case_bit) == folded_byte && !is_letter ? 0.8 : commonness(byte);
}

std::optional<Anchoring> choose_anchors(const Automaton& automaton) { return Chooser(automaton).choose(); }

}  // namespace lockstep::match
