#include "library/match/regex_tables.h"

#include <algorithm>
#include <map>

#include "library/match/glances.h"

namespace lockstep::match {
namespace {

constexpr u32 word_bits = 64;

constexpr u64 bit_of(u32 state) { return u64{1} << (state % word_bits); }

// Masks serve for the edges to a state itself and to the next, and lists for the others.
bool is_jump(u32 state, const Edge& edge) {
  return edge.condition != always || (edge.state != state + 1 && edge.state != state);
}

// Up to four bytes, and the bits to set in a byte of text before comparing. Gives 0 if more are needed.
u64 pack_stops(const ByteSet& loud) {
  const u32 fold = loud.count() <= most_stops ? 0 : 'a' ^ 'A';
  std::vector<u32> folded;
  for (u32 byte = 0; byte < loud.size(); ++byte) {
    if ((byte & fold) == fold && (loud[byte] || loud[byte ^ fold])) folded.push_back(byte);
  }
  if (folded.empty() || folded.size() > most_stops) return 0;
  u32 stops = 0;
  for (std::size_t i = 0; i < most_stops; ++i) stops = stops << 8 | folded[i % folded.size()];
  return pair_of(stops, fold);
}

u32 traits_of_conditions(const Automaton& automaton) {
  u32 traits = 0;
  const auto note = [&](const std::vector<Edge>& edges) {
    for (const auto& [state, condition] : edges) {
      if (condition == always) continue;
      traits |= trait::HasConditions;
      if (tells_crlf_apart(condition)) traits |= trait::HasLineEnds;
    }
  };
  note(automaton.starts);
  note(automaton.accepts);
  std::ranges::for_each(automaton.follows, note);
  return traits;
}

// Whether a word's worth of states in a row each lead only to the next, or four words' worth also to others.
bool has_long_count(const Automaton& automaton) {
  u32 plain = 0;
  u32 advancing = 0;
  for (u32 state = 0; state < automaton.size(); ++state) {
    const std::vector<Edge>& follows = automaton.follows[state];
    const bool advances = std::ranges::binary_search(follows, Edge{state + 1, always});
    advancing = advances && automaton.bytes[state] == automaton.bytes[state + 1] ? advancing + 1 : 0;
    plain = advances && follows.size() == 1 ? plain + 1 : 0;
    if (plain == word_bits || advancing == 4 * word_bits) return true;
  }
  return false;
}

// The device tests a transition's condition when it reads the next byte, but a `LazySearch` does so at once.
void note_looking_ahead(std::vector<u8>& looks_ahead, const Automaton& automaton, bool is_lazy) {
  const auto note = [&](u32 state, Condition condition) {
    constexpr Condition any_after = (1U << sides_after) - 1;
    for (u32 byte = 0; byte < looks_ahead.size() && condition != always; ++byte) {
      const Condition after = condition >> (sides_after * static_cast<u32>(side_of(byte))) & any_after;
      if (automaton.bytes[state][byte] && after != 0 && after != any_after) looks_ahead[byte] = 1;
    }
  };
  for (const Edge& edge : automaton.accepts) note(edge.state, edge.condition);
  for (u32 state = 0; is_lazy && state < automaton.size(); ++state) {
    for (const Edge& edge : automaton.follows[state]) note(state, edge.condition);
  }
}

class Writer {
 public:
  Writer(Tables& tables, const Automaton& automaton, const ByteClasses& classes)
      : data_(tables.data),
        automaton_(automaton),
        words_(std::max((automaton.size() + word_bits - 1) / word_bits, 1U)),
        examples_(classes.examples) {}

  u32 words() const { return words_; }

  u32 add_record(const ByteSet& lead_bytes) {
    const u32 record = reserve(part::Masks);
    ByteSet first_bytes;
    for (const Edge& edge : automaton_.starts) first_bytes |= automaton_.bytes[edge.state];
    write_bytes(record + part::LeadBytes, lead_bytes);
    write_bytes(record + part::FirstBytes, first_bytes);
    data_[record + part::FirstStops] = pack_stops(first_bytes);
    const u32 masks = reserve(state_mask::Count * words_);
    const u32 jumps = reserve(jump_word::Count * automaton_.size());
    const auto jump_of = [&](u32 state, u32 word) -> u64& {
      return data_[jumps + jump_word::Count * state + word];
    };
    data_[record + part::Starts] = list_of(automaton_.starts);
    data_[record + part::Accepts] = list_of(automaton_.accepts);

    std::map<std::pair<u32, u64>, u64> alike;  // By word and list.
    for (u32 state = 0; state < automaton_.size(); ++state) {
      const u32 own_masks = masks + state_mask::Count * (state / word_bits);
      std::vector<Edge> others;
      for (const Edge& edge : automaton_.follows[state]) {
        if (is_jump(state, edge)) {
          others.push_back(edge);
        } else {
          data_[own_masks + (edge.state == state ? state_mask::Loops : state_mask::Advances)] |=
              bit_of(state);
        }
      }
      if (others.empty()) continue;
      data_[own_masks + state_mask::Jumps] |= bit_of(state);
      jump_of(state, jump_word::Targets) = list_of(others);
      alike[{state / word_bits, jump_of(state, jump_word::Targets)}] |= bit_of(state);
    }
    for (u32 state = 0; state < automaton_.size(); ++state)
      jump_of(state, jump_word::Alike) = alike[{state / word_bits, jump_of(state, jump_word::Targets)}];
    return record;
  }

  u32 add_rows() {
    const u32 rows = reserve(examples_.size() * class_row::Count * words_);
    for (u32 state = 0; state < automaton_.size(); ++state) {
      std::array<ByteSet, class_row::Count> bytes;
      bytes[class_row::Entered] = automaton_.bytes[state];
      for (const Edge& edge : automaton_.follows[state]) {
        if (is_jump(state, edge)) bytes[class_row::Jumping] |= automaton_.bytes[edge.state];
      }
      for (u32 row = 0; row < class_row::Count * examples_.size(); ++row) {
        if (bytes[row % class_row::Count][examples_[row / class_row::Count]])
          data_[rows + row * words_ + state / word_bits] |= bit_of(state);
      }
    }
    return rows;
  }

  // Gives 0 if no class is quiet for any state.
  u32 add_quiet_rows() {
    std::vector<u64> rows(words_ * examples_.size());
    std::vector<u64> stops(automaton_.size());
    for (u32 state = 0; state < automaton_.size(); ++state) {
      const std::vector<Edge>& follows = automaton_.follows[state];
      if (automaton_.is_accepting[state] || !std::ranges::binary_search(follows, Edge{state, always}))
        continue;
      ByteSet quiet = automaton_.bytes[state];
      for (const std::vector<Edge>* edges : {&follows, &automaton_.starts}) {
        for (const Edge& edge : *edges) {
          if (edge.state != state) quiet &= ~automaton_.bytes[edge.state];
        }
      }
      for (u32 row = 0; row < examples_.size(); ++row) {
        if (quiet[examples_[row]]) rows[row * words_ + state / word_bits] |= bit_of(state);
      }
      stops[state] = pack_stops(~quiet);
    }
    if (std::ranges::max(rows) == 0) return 0;
    data_.insert(data_.end(), stops.rbegin(), stops.rend());
    data_.insert(data_.end(), rows.begin(), rows.end());
    return end() - static_cast<u32>(rows.size());
  }

 private:
  u32 end() const { return static_cast<u32>(data_.size()); }

  u32 reserve(std::size_t words) {
    data_.resize(data_.size() + words);
    return static_cast<u32>(data_.size() - words);
  }

  void write_bytes(u32 offset, const ByteSet& set) {
    for (u32 byte = 0; byte < set.size(); byte += word_bits)
      data_[offset + byte / word_bits] = (set >> byte & ByteSet(~u64{0})).to_ullong();
  }

  u64 list_of(const std::vector<Edge>& edges) {
    u64& list = lists_[edges];
    if (list != 0) return list;
    std::map<u64, u64> targets;
    for (const Edge& edge : edges)
      targets[pair_of(edge.state / word_bits, edge.condition)] |= bit_of(edge.state);
    list = pair_of(end(), targets.size());
    for (const auto& [place, states] : targets) {
      const u32 target = reserve(target_word::Count);
      data_[target + target_word::States] = states;
      data_[target + target_word::Place] = place;
    }
    return list;
  }

  std::vector<u64>& data_;
  const Automaton& automaton_;
  u32 words_;
  std::vector<u8> examples_;
  std::map<std::vector<Edge>, u64> lists_;
};

}  // namespace

std::vector<u32> add_regex(Tables& tables, u32 pattern, const Automaton& automaton, bool is_lazy,
                           const std::optional<Anchoring>& anchoring, u32 glance_states) {
  const ByteClasses classes(automaton);
  tables.class_maps.insert(tables.class_maps.end(), classes.of_byte.begin(), classes.of_byte.end());
  Writer writer(tables, automaton, classes);
  std::array<u32, field::Count> header{};
  header[field::Pattern] = pattern;
  header[field::Words] = writer.words();
  header[field::Record] = writer.add_record(anchoring ? anchoring->lead_bytes : ByteSet());
  header[field::Classes] = writer.add_rows();
  header[field::Quiet] = writer.add_quiet_rows();
  header[field::Carry] = tables.carry_words();
  header[field::Lead] = anchoring ? anchoring->lead : 0;
  header[field::Longest] = automaton.outline.longest;
  header[field::IsUnfiltered] = anchoring ? 0 : 1;
  header[field::Traits] = (is_lazy ? trait::IsLazy : 0) | traits_of_conditions(automaton);
  if (anchoring && std::ranges::any_of(anchoring->anchors, &Anchor::stride))
    header[field::Traits] |= trait::HasClassAnchors;
  if (has_long_count(automaton)) header[field::Traits] |= trait::HasLongCount;
  note_looking_ahead(tables.looks_ahead, automaton, is_lazy);
  if (!anchoring) tables.unfiltered.push_back(tables.regexes());
  tables.headers.insert(tables.headers.end(), header.begin(), header.end());

  return anchoring ? add_glances(tables, automaton, classes, anchoring->anchors, glance_states)
                   : std::vector<u32>();
}

}  // namespace lockstep::match
