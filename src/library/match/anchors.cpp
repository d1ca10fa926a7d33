#include "library/match/anchors.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "library/match/frequency.h"
#include "library/match/subsets.h"

namespace lockstep::match {
namespace {

constexpr double impossible = std::numeric_limits<double>::infinity();
constexpr double cost_of_a_false_pass = 0.25;
constexpr double cost_of_a_gram = 2e-6;
// A sieve tells narrow grams apart less well, and cannot take one of a single byte.
constexpr std::array<double, widest_gram + 1> cost_of_width = {0, 1, 1e-4, 4e-5, 1e-5};
constexpr u32 most_grams_of_a_state = 64;
// A byte that continues a string is this much likelier than its frequency says, outside common words.
constexpr double kinship = 2.5;
// Samples are not worked out past a distance at which this many states may be live.
constexpr std::size_t most_sampled_states = 128;

ByteSet folded(const ByteSet& set) {
  static const ByteSet with_bit = [] {
    ByteSet bytes;
    for (u32 byte = 0; byte < bytes.size(); ++byte) bytes[byte] = (byte & case_bit) != 0;
    return bytes;
  }();
  return (set | set << case_bit) & with_bit;
}

// The string sieve reads only the low five bits of a byte.
ByteSet with_same_codes(ByteSet set) {
  for (const u32 distance : {32, 64, 128}) set |= set << distance | set >> (256 - distance);
  return set;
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
        if (bytes[byte]) states_[state].bytes.push_back(static_cast<u8>(byte));
      }
      states_[state].share = frequency(bytes | bytes >> case_bit);
      states_[state].sieved_share = frequency(with_same_codes(bytes));
    }
    for (u32 state = 0; state < automaton.size(); ++state) {
      for (const Edge& edge : automaton.follows[state]) {
        states_[state].continuations += std::max<u64>(states_[edge.state].bytes.size(), 1);
        states_[edge.state].has_predecessor = true;
      }
    }
  }

  std::optional<Anchoring> choose(const SievesInUse& in_use) {
    Cut cut = cheapest_cut(automaton_.outline, 0, {});
    if (cut.cost > cost_of_a_member && (in_use.fine || in_use.coarse)) {
      in_use_ = in_use;
      cut = cheapest_cut(automaton_.outline, 0, {});
    }
    if (cut.cost > cost_of_reading_all) return std::nullopt;
    Anchoring anchoring{.lead = cut.lead, .lead_bytes = cut.lead_bytes, .cost = cut.cost};
    for (const u32 state : cut.states) {
      Anchor& anchor = anchoring.anchors.emplace_back(cheapest_anchor(state).second);
      anchor.starts_word = starts_word(state);
      if (anchor.stride == 0) collect(path_from(state), {0}, anchor);
      if (anchor.stride != 0) anchor.share = share_of(anchor.samples, anchor.stride);
    }
    return anchoring;
  }

 private:
  struct State {
    std::vector<u8> bytes;
    double share = 0;
    double sieved_share = 0;  ///< With the bytes that the string sieve takes for its own.
    u64 continuations = 0;
    bool has_predecessor = false;
  };

  struct Path {
    u32 state;  ///< The last one.
    u32 width;
    double share;
    double sieved_share;
    u64 grams;
    u64 grams_with_siblings;  ///< A bound on those of all paths, if they were like this one.
    u64 gram;                 ///< Its only one, or 0.
  };

  bool starts_word(u32 state) const {
    const auto start = std::ranges::find(automaton_.starts, state, &Edge::state);
    if (states_[state].has_predecessor || start == automaton_.starts.end()) return false;
    for (u32 byte = 0; byte < ByteSet().size(); ++byte) {
      if (automaton_.bytes[state][byte] && (start->condition & contexts_before(Side::Word, byte)) != 0)
        return false;
    }
    return true;
  }

  Path path_from(u32 state) const {
    const u64 grams = states_[state].bytes.size();
    return {state,
            1,
            states_[state].share,
            states_[state].sieved_share,
            grams,
            std::max<u64>(grams, 1),
            grams == 1 ? u64{states_[state].bytes[0]} : 0};
  }

  Path extended(const Path& path, u32 state) const {
    const std::vector<u8>& bytes = states_[state].bytes;
    const bool is_repeat = bytes.size() == 1 && bytes == states_[path.state].bytes;
    const double share = path.share * (is_repeat ? commonness_after(bytes[0], bytes[0])
                                                 : std::min(kinship * states_[state].share, 1.0));
    const u64 gram = path.gram != 0 && bytes.size() == 1 ? path.gram | u64{bytes[0]} << 8 * path.width : 0;
    return {state,
            path.width + 1,
            gram != 0 && path.width >= 2 ? std::max(share, frequency_in_words(gram)) : share,
            path.sieved_share * std::min(kinship * states_[state].sieved_share, 1.0),
            path.grams * bytes.size(),
            path.grams_with_siblings * states_[path.state].continuations,
            gram};
  }

  static double cost_of_stopping(const Path& path) {
    return path.share + cost_of_a_false_pass * path.sieved_share +
           cost_of_a_gram * static_cast<double>(path.grams) + cost_of_width[path.width];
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
  void collect(const Path& path, const std::vector<u64>& before, Anchor& anchor) const {
    std::vector<u64> strings;
    for (const u64 start : before) {
      for (const u64 byte : states_[path.state].bytes)
        strings.push_back(start | byte << (8 * (path.width - 1)));
    }
    if (cost_of_stopping(path) < cost_of_going_on(path)) {
      for (const u64 bytes : strings) anchor.grams.push_back({bytes, path.width});
      anchor.share += path.share;
      return;
    }
    for (const Edge& edge : automaton_.follows[path.state])
      collect(extended(path, edge.state), strings, anchor);
  }

  // The bytes that a match can have at each distance from this state's, as far as every match reaches.
  std::vector<ByteSet> bytes_by_distance(u32 first) const {
    std::vector<ByteSet> all;
    for (std::vector<u32> live = {first}; all.size() < std::size_t{class_samples} * coarse_stride;) {
      std::vector<u32> next;
      bool may_end = false;
      all.emplace_back();
      for (const u32 state : live) {
        all.back() |= automaton_.bytes[state];
        may_end |= automaton_.is_accepting[state] || automaton_.follows[state].size() > most_sampled_states;
        if (may_end) continue;
        for (const Edge& edge : automaton_.follows[state]) next.push_back(edge.state);
      }
      std::ranges::sort(next);
      next.erase(std::ranges::unique(next).begin(), next.end());
      if (may_end || next.size() > most_sampled_states) break;
      live = std::move(next);
    }
    return all;
  }

  // An anchor that has grams gets them later.
  std::pair<double, Anchor> cheapest_anchor(u32 state) const {
    std::pair<double, Anchor> best(cost_of(path_from(state)), {state});
    // Far inside a counted class, a state is no better than the one before.
    const bool is_inside =
        state > 0 && state + 1 < automaton_.size() && automaton_.follows[state - 1].size() == 1 &&
        automaton_.follows[state - 1].front().state == state &&
        automaton_.bytes[state - 1] == automaton_.bytes[state] && state + class_samples < automaton_.size() &&
        automaton_.bytes[state + class_samples - 1] == automaton_.bytes[state];
    if (!(in_use_.fine || in_use_.coarse) || is_inside) return best;
    const std::vector<ByteSet> by_distance = bytes_by_distance(state);
    for (const u32 stride : {1U, coarse_stride}) {
      if (!(stride == 1 ? in_use_.fine : in_use_.coarse)) continue;
      Anchor anchor{.state = state, .stride = stride};
      for (u32 distance = 0; distance < class_samples * stride; ++distance)
        anchor.samples[distance / stride] |=
            distance < by_distance.size() ? by_distance[distance] : ~ByteSet();
      const double cost = share_of(anchor.samples, stride) + cost_of_a_member;
      if (cost < best.first) best = {cost, anchor};
    }
    return best;
  }

  // Each hit walks back over the lead, and so does the end of each window. One that crosses lines is long.
  // So does each glance, unless the lead has so few bytes that ordinary text soon stops it.
  static double with_lead(double cost, u32 lead, const ByteSet& bytes) {
    const bool takes_any_text = bytes[' '] && bytes['e'];
    if (lead != unbounded) return cost * (1 + std::min(lead, 64U) / (takes_any_text ? 24.0 : 256.0));
    return bytes['\n'] && bytes['e'] ? cost + 1e-3 : 1.5 * cost;
  }

  Cut cheapest_cut(const Outline& part, u32 lead, ByteSet lead_bytes) const {
    Cut best;
    switch (part.kind) {
      case Outline::Kind::Optional: break;
      case Outline::Kind::State:
        best = {with_lead(cheapest_anchor(part.first_state).first, lead, lead_bytes),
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
  SievesInUse in_use_{};
};

}  // namespace

// Text comes in runs of similar bytes, so a sample that is like the one before says less than its frequency.
double share_of(const ClassSamples& samples, u32 stride) {
  double share = 1;
  for (u32 sample = 0; sample < class_samples; ++sample) {
    if (samples[sample].all()) continue;
    const bool is_alike = sample > 0 && (samples[sample] & samples[sample - 1]).any();
    share *= std::pow(frequency(samples[sample]), !is_alike ? 1 : stride == 1 ? 0.4 : 0.7);
  }
  return share;
}

std::optional<Anchoring> choose_anchors(const Automaton& automaton, const SievesInUse& in_use) {
  return Chooser(automaton).choose(in_use);
}

}  // namespace lockstep::match
