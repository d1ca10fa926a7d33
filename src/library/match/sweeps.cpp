// Decides which expressions are swept, and records kernels/sweep.lk for them.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "library/match/engine.h"

namespace lockstep::match {
namespace {

// As in kernels/sweep.lk.
constexpr u32 guesses = 4;
constexpr u64 rows_of_a_segment = 3 + 2 * guesses;

// A sweep reads a segment three times if its first guesses fit, and twice more for each further round.
constexpr u32 passes_of_a_sweep = 4;
// An expression that lived long is likely to do so again, and finding that out wastes a chain.
constexpr u64 windows_swept = 16;

}  // namespace

u32 Engine::segments_for(u32 length, u64 regexes) const {
  if (passes_of_a_sweep * regexes >= tuning.lanes) return 1;
  // One invocation walks along the segments, so their number should be near their length.
  const auto balanced = static_cast<u64>(2 * std::sqrt(length));
  return static_cast<u32>(std::max<u64>(
      std::min({4 * u64{tuning.lanes} / regexes, balanced, u64{length / tuning.shortest_segment}}), 1));
}

// A chain is given up once it has taken as long as a sweep would.
u32 Engine::longest_chain(const Window& window) const {
  const u32 at_once = std::min(segments_for(window.length(), 1), tuning.lanes);
  return at_once <= passes_of_a_sweep ? ~u32{0} : passes_of_a_sweep * (window.length() / at_once);
}

void Engine::note_long_chains() {
  const std::vector<u32> is_swept = is_swept_.read();
  swept_.clear();
  for (u32 regex = 0; regex < tables.regexes(); ++regex) {
    if (is_swept[regex] != 0) swept_.push_back(regex);
  }
  std::ranges::sort(swept_, {}, [&](u32 regex) { return tables.header(regex, field::Words); });
  room(swept_regexes_, swept_.size()).write(swept_);
  swept_until_ = windows_ + windows_swept;
}

void Engine::forget_long_chains() {
  swept_.clear();
  list_.fill(is_swept_, 0);
}

// Expressions of one word have kernels of their own, in which the states stay in a register.
void Engine::sweep(const Window& window) {
  const auto words_of = [&](u32 index) { return tables.header(swept_[index], field::Words); };
  const u64 bytes_of_a_word = rows_of_a_segment * (mode_ == Mode::Spans ? 65 : 1) * sizeof(u64);
  for (u32 first = 0, end = 1; first < swept_.size(); first = end++) {
    while (end < swept_.size() && words_of(end) < 2 * words_of(first) &&
           (end - first + 1) * bytes_of_a_word * words_of(end) <= tuning.most_sweep_bytes) {
      ++end;
    }
    sweep_group(window, first, end - first, words_of(end - 1));
  }
}

void Engine::sweep_group(const Window& window, u32 first, u32 count, u32 words) {
  const bool finds_spans = mode_ == Mode::Spans;
  const u32 row = words * (finds_spans ? 65 : 1);
  const u64 elements_of_a_segment = u64{count} * rows_of_a_segment * row;
  const u64 fitting = std::max<u64>(tuning.most_sweep_bytes / sizeof(u64) / elements_of_a_segment, 1);
  const u64 length =
      ceil_divide(window.length(), std::min<u64>(segments_for(window.length(), count), fitting));
  const u64 segments = ceil_divide(window.length(), length);

  const Buffer<u32> regexes = swept_regexes_.slice(first, count);
  const Buffer<u32> frontiers = room(frontiers_, count);
  const Buffer<u64> rows = room(starts_, segments * elements_of_a_segment);
  const Batch& batch = window.batch;
  const std::string kind = fmt::format("{}, {}", words == 1 ? 1 : max_regex_states / 64, finds_spans);
  for (u32 round = 0;; ++round) {
    launch(kernel("sweep.lk", fmt::format("walk<{}>", kind)), batch.text, window.file_ends, batch.origin,
           window.first, segments, length, row, round, regexes, headers_, data_, class_maps_, carried_.states,
           carried_.starts, frontiers, rows);
    if (round == guesses || segments == 1) break;
    launch(kernel("sweep.lk", fmt::format("guess<{}, {}>", shape_.confirm_group, kind)), batch.text,
           window.file_ends, batch.origin, window.first, segments, length, row, round, regexes, headers_,
           data_, class_maps_, frontiers, rows);
  }
  launch(kernel("sweep.lk", fmt::format("sweep<{}, {}, {}>", shape_.confirm_group, shape_.stage, kind)),
         batch.text, window.file_ends, batch.origin, window.first, window.last, segments, length, row,
         static_cast<u32>(mode_), regexes, headers_, data_, class_maps_, rows, carry_.states, carry_.starts,
         output().keys, output().starts, totals_, counts_, recent_);
}

}  // namespace lockstep::match
