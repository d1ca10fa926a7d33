#include "library/match/lazy_spans.h"

#include <algorithm>

#include "library/match/collectors.h"

namespace lockstep::match {

LazySpans::LazySpans(const Tables& tables) {
  if (!tables.lazy_programs.empty()) numbers_.assign(tables.patterns(), ~u32{0});
  for (const LazyProgram& program : tables.lazy_programs) {
    numbers_[program.pattern] = static_cast<u32>(expressions_.size());
    expressions_.push_back({program.pattern, LazySearch(program)});
  }
}

LazySpans::Expression* LazySpans::expression_of(u32 pattern) {
  return numbers_[pattern] < expressions_.size() ? &expressions_[numbers_[pattern]] : nullptr;
}

void LazySpans::settle(const Batch& batch, Findings& findings) {
  if (expressions_.empty()) return;
  if (!note_needed_starts(findings)) return;
  const u64 window_start = batch.origin + findings.first;
  text_ = batch.host_text;
  text_start_ = 0;
  for (Expression& expression : expressions_) {
    if (expression.search.position() < window_start) expression.search.restart(window_start);
  }

  std::size_t kept = 0;
  for (std::size_t i = 0; i < findings.keys.size(); ++i) {
    const u64 key = findings.keys[i];
    std::optional<u64> start = findings.starts[i] - 1;
    if (Expression* expression = expression_of(pattern_of(key)))
      start = search(*expression, batch, *start, place_of(key));
    if (!start) continue;
    findings.keys[kept] = key;
    findings.starts[kept++] = *start + 1;
  }
  findings.keys = findings.keys.first(kept);
  findings.starts = findings.starts.first(kept);

  for (Expression& expression : expressions_) {
    if (expression.earliest_live == nowhere) continue;
    search(expression, batch, expression.earliest_live, findings.last);
    for (const LazySearch::Thread& thread : expression.search.threads())
      findings.live_starts.push_back({expression.pattern, thread.start});
  }
}

// A match that ends later may start earlier and have priority. So each result's start becomes the earliest of
// its own and all later ones of its expression. Says whether any text must be read.
bool LazySpans::note_needed_starts(Findings& findings) {
  for (Expression& expression : expressions_) expression.earliest_live = nowhere;
  std::erase_if(findings.live_starts, [&](const LiveStart& live) {
    Expression* expression = expression_of(live.pattern);
    if (expression != nullptr) expression->earliest_live = std::min(expression->earliest_live, live.start);
    return expression != nullptr;
  });
  for (Expression& expression : expressions_) expression.earliest_needed = expression.earliest_live;
  for (std::size_t i = findings.keys.size(); i-- > 0;) {
    Expression* expression = expression_of(pattern_of(findings.keys[i]));
    if (expression == nullptr) continue;
    expression->earliest_needed = std::min(expression->earliest_needed, findings.starts[i] - 1);
    findings.starts[i] = expression->earliest_needed + 1;
  }
  return std::ranges::min_element(expressions_, {}, &Expression::earliest_needed)->earliest_needed != nowhere;
}

// Assertions read one byte before a position and two after it. A read from a device takes as long as copying
// tens of kilobytes, so it brings that many more for the searches that follow.
void LazySpans::fetch_text(const Batch& batch, u32 from, u32 to) {
  constexpr u64 extra_bytes = 32 << 10;
  const u32 start = std::max(std::min(from, to), 1U) - 1;
  const u64 end = std::min<u64>(to + 2, batch.text.size());
  if (start >= text_start_ && end <= text_start_ + text_.size()) return;
  text_start_ = start;
  copy_ = batch.text.slice(start, std::min(end + extra_bytes, batch.text.size()) - start).read();
  text_ = {reinterpret_cast<const char*>(copy_.data()), copy_.size()};
}

// No match that ends at `end` or later starts before `from`, so the search may skip ahead to there.
std::optional<u64> LazySpans::search(Expression& expression, const Batch& batch, u64 from, u32 end) {
  const u32 file = batch.file_at(end - 1);
  from = std::max(from, batch.file_start(file));
  if (from >= expression.search.position()) expression.search.restart(from);
  fetch_text(batch, static_cast<u32>(expression.search.position() - batch.origin), end);
  const u64 origin = std::max(batch.file_start(file), batch.origin + text_start_);
  const u64 piece_start = origin - batch.origin;
  const u64 length = file < batch.file_ends.size() ? batch.file_ends[file] - piece_start : text_.size();
  return expression.search.run({text_.substr(piece_start - text_start_, length), origin}, batch.origin + end);
}

}  // namespace lockstep::match
