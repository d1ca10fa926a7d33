#include "library/match/sweeping.h"

#include <cmath>

namespace lockstep::match {
namespace {

// A sweep reads a segment three times if its first guess is right, and twice more for each further round.
constexpr u32 passes_of_a_sweep = 4;
// An expression that has a long chain in the first window is likely to have more, and each attempt to confirm
// one is wasted. After a window without any it has more likely met an odd file, so then the terms start from
// one window.
constexpr u32 first_term = 16;
constexpr u32 longest_term = 256;
// A deterministic automaton reads this many bytes in the time of a position automaton's step, or shares its
// pass.
constexpr u32 dfa_bytes_of_a_step = 16;
// The spans of a delimited expression are quicker to sweep once one in so many bytes needs confirming.
constexpr u32 swept_bytes_of_a_confirmed_one = 16;

/// Whether one byte opens its matches and a few end the state after that, as in `"[^"]*"`. A CPU's sweep then
/// steps only at bytes that would each be a place to try, and passes the others 16 at a time.
bool is_delimited(const Tables& tables, u32 regex) {
  const u32 quiet = tables.header(regex, field::Quiet);
  if (quiet == 0 || tables.header(regex, field::Words) != 1 || tables.header(regex, field::Lead) != 0)
    return false;
  // The states' stops lie before the quiet rows, in falling order.
  const u64 stops_of_second_state = tables.data[quiet - 2];
  return stops_of_second_state != 0 &&
         tables.data[tables.header(regex, field::Record) + part::FirstStops] != 0;
}

/// The elements that a configuration takes for each word of states. For spans, each state also has a start.
u32 elements_of_a_word(const Window& window) { return window.finds_spans() ? 1 + 64 : 1; }

/// As kernels/sweep.lk describes it.
struct Segments {
  const Buffer<u32>& regexes;
  u64 count, length;
  u32 row_length;
  Buffer<u64> rows;
  LOCKSTEP_FIELDS(regexes, count, length, row_length, rows)
};

}  // namespace

u32 Sweeping::segments_for(u32 length, u64 regexes, u64 shortest) const {
  const Tuning& tuning = work_.tuning;
  if (passes_of_a_sweep * regexes >= tuning.lanes) return 1;
  // `walk` visits the segments serially, so the time is least when their number is near their length.
  const auto balanced = static_cast<u64>(2 * std::sqrt(length));
  return static_cast<u32>(
      std::max<u64>(std::min({4 * u64{tuning.lanes} / regexes, balanced, length / shortest}), 1));
}

Limits Sweeping::limits(const Window& window, const WindowBuffers& buffers) {
  const u32 at_once =
      std::min(segments_for(window.length(), 1, work_.tuning.shortest_segment), work_.tuning.lanes);
  const u32 longest_chain =
      at_once <= passes_of_a_sweep ? ~u32{0} : passes_of_a_sweep * (window.length() / at_once);
  if (finds_spans_ && work_.tuning.is_for_gpu) return {longest_chain, exempt, buffers.spent};
  std::vector<u32> spent(lacks_dfa_.size());
  for (u32 regex = 0; regex < spent.size(); ++regex) {
    const bool has_budget = finds_spans_ ? is_delimited(work_.tables, regex) : !lacks_dfa_[regex];
    spent[regex] = has_budget ? 0 : exempt;
  }
  work_.list.upload(buffers.spent, std::move(spent));
  const u32 bytes_of_a_step = finds_spans_ ? swept_bytes_of_a_confirmed_one : dfa_bytes_of_a_step;
  return {longest_chain, std::max(window.length() / bytes_of_a_step, work_.tuning.least_spent),
          buffers.spent};
}

void Sweeping::begin_scan(Mode mode, const Buffer<u32>& is_swept) {
  finds_spans_ = mode == Mode::Spans;
  term_ = first_term;
  release(is_swept);
}

void Sweeping::adopt(const Buffer<u32>& is_swept) {
  std::vector<u32> marks = is_swept.read();
  std::vector<u32> together;
  alone_.clear();
  for (u32 regex = 0; regex < marks.size(); ++regex) {
    if (marks[regex] == 0) continue;
    if (finds_spans_ || lacks_dfa_[regex]) {
      alone_.push_back(regex);
    } else if (dfas_.can_take(regex)) {
      together.push_back(regex);
    } else {
      // Its hits may still be the quickest way, so they get another try, without a budget.
      lacks_dfa_[regex] = true;
      marks[regex] = 0;
    }
  }
  is_swept.write(marks);
  dfas_.assign(together);
  swept_.clear();
  std::ranges::merge(alone_, together, std::back_inserter(swept_));
  // A delimited expression is quicker to sweep than to sift for, even where it is rare.
  const bool has_delimited =
      std::ranges::any_of(swept_, [&](u32 regex) { return is_delimited(work_.tables, regex); });
  remaining_windows_ = has_delimited ? std::max(term_, first_term) : term_;
}

void Sweeping::release(const Buffer<u32>& is_swept) {
  alone_.clear();
  dfas_.assign({});
  swept_.clear();
  remaining_windows_ = 0;
  work_.list.fill(is_swept, 0);
}

void Sweeping::finish_window(const Buffer<u32>& is_swept) {
  if (swept_.empty()) term_ = 1;
  if (remaining_windows_ == 0) return;
  if (--remaining_windows_ != 0) return;
  release(is_swept);
  term_ = std::min(2 * term_, longest_term);
}

// Expressions of similar size share a launch. Those of one word have kernels of their own, in which the
// states stay in a register.
void Sweeping::record(const Window& window, const WindowBuffers& buffers) {
  std::vector<u32> regexes = dfas_.record(window, buffers);
  regexes.insert(regexes.end(), alone_.begin(), alone_.end());
  if (regexes.empty()) return;
  std::ranges::sort(regexes, {}, [&](u32 regex) { return work_.tables.header(regex, field::Words); });
  const Buffer<u32> resident = work_.scratch.take<u32>(Slot::SweptRegexes, regexes.size());
  work_.list.upload(resident, std::vector(regexes));

  const auto words_of = [&](u32 index) { return work_.tables.header(regexes[index], field::Words); };
  const u64 bytes_of_a_word = sizeof(u64) * sweep_row::Count * elements_of_a_word(window);
  for (u32 first = 0, end = 1; first < regexes.size(); first = end++) {
    while (end < regexes.size() && words_of(end) < 2 * words_of(first) &&
           (end - first + 1) * bytes_of_a_word * words_of(end) <= work_.tuning.most_sweep_bytes) {
      ++end;
    }
    const bool has_long_count =
        std::ranges::any_of(std::span(regexes).subspan(first, end - first),
                            [&](u32 regex) { return work_.tables.has_long_count(regex); });
    record_group(window, buffers, resident.slice(first, end - first), words_of(end - 1), has_long_count);
  }
}

void Sweeping::record_group(const Window& window, const WindowBuffers& buffers, const Buffer<u32>& regexes,
                            u32 words, bool has_long_count) {
  const bool runs_ahead = has_long_count && window.finds_spans();
  const u32 row_length = words * elements_of_a_word(window);
  const u64 elements_of_a_segment = regexes.size() * sweep_row::Count * row_length;
  const u64 fitting = std::max<u64>(work_.tuning.most_sweep_bytes / sizeof(u64) / elements_of_a_segment, 1);
  // `walk` copies the start of each live state from segment to segment, so a long count needs long segments.
  const u64 shortest = u64{work_.tuning.shortest_segment} * (runs_ahead ? words : 1);
  const u64 length = ceil_divide(
      window.length(), std::min<u64>(segments_for(window.length(), regexes.size(), shortest), fitting));
  const u64 count = ceil_divide(window.length(), length);
  const Buffer<u32> frontiers = work_.scratch.take<u32>(Slot::Frontiers, regexes.size());
  const Segments segments{.regexes = regexes,
                          .count = count,
                          .length = length,
                          .row_length = row_length,
                          .rows = work_.scratch.take<u64>(Slot::Starts, count * elements_of_a_segment)};

  const Automata& automata = work_.resident.automata;
  const KernelShape& shape = work_.shape;
  const u32 state_words = words == 1 ? 1 : most_state_words;
  const bool finds_spans = window.finds_spans();
  for (u32 round = 0;; ++round) {
    work_.record(kit::Launch(work_.kernels.get("sweep.lk", "walk", {state_words, finds_spans, runs_ahead}),
                             {{"window", window},
                              {"automata", automata},
                              {"segments", segments},
                              {"rounds", round},
                              {"entering", buffers.entering},
                              {"frontiers", frontiers}}));
    if (round == sweep_guesses || count == 1) break;
    work_.record(kit::Launch(
        work_.kernels.get("sweep.lk", "guess", {shape.confirm_group, state_words, finds_spans, runs_ahead}),
        {{"window", window},
         {"automata", automata},
         {"segments", segments},
         {"round", round},
         {"frontiers", frontiers}}));
  }
  work_.record(
      kit::Launch(work_.kernels.get("sweep.lk", "sweep",
                                    {shape.confirm_group, shape.stage, state_words, finds_spans, runs_ahead}),
                  {{"window", window},
                   {"automata", automata},
                   {"segments", segments},
                   {"leaving", buffers.leaving},
                   {"found", buffers.found}}));
}

}  // namespace lockstep::match
