// Settles spans, in one pass and in the order of their ends.
//
// The device gives candidates, of which each replaces those of its pattern that start no earlier. So a
// candidate waits while its pattern has a live state with such a start, and those behind it wait their turn.
#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "library/match/backlog.h"
#include "library/match/collectors.h"
#include "library/match/lazy_spans.h"
#include "library/match/locator.h"

namespace lockstep::match {
namespace {

/// Says which of the waiting candidates later ones have replaced.
class Replacements {
 public:
  /// The pattern's candidates whose numbers are below `before` are replaced if they start at `start` or
  /// later.
  void add(u32 pattern, u64 before, u64 start) {
    std::deque<Cut>& cuts = cuts_[pattern];
    while (!cuts.empty() && cuts.back().start >= start) cuts.pop_back();
    cuts.push_back({before, start});
  }

  /// The numbers must not fall.
  bool cover(u32 pattern, u64 number, u64 start) {
    const auto found = cuts_.find(pattern);
    if (found == cuts_.end()) return false;
    std::deque<Cut>& cuts = found->second;
    while (!cuts.empty() && cuts.front().before <= number) cuts.pop_front();
    return !cuts.empty() && cuts.front().start <= start;
  }

 private:
  struct Cut {
    u64 before;
    u64 start;
  };

  std::map<u32, std::deque<Cut>> cuts_;  ///< Both fields ascend.
};

class SpanCollector : public Collector {
 public:
  /// It has either a sink or a receiver.
  SpanCollector(const Engine& engine, std::unique_ptr<SpanSink> sink, OnExcerpt receiver)
      : tables_(engine.tables),
        sink_(std::move(sink)),
        receiver_(std::move(receiver)),
        lazy_spans_(tables_),
        backlog_(engine.tuning.backlog_block_bytes),
        literal_ends_(tables_.patterns()),
        earliest_later_(tables_.patterns(), nowhere),
        earliest_live_(tables_.patterns(), nowhere) {
    if (sink_) return;
    history_ = max_excerpt_bytes;
    for (const u32 length : tables_.literal_lengths) history_ = std::max(history_, length);
  }

  Mode mode() const override { return Mode::Spans; }
  u32 history() const override { return sink_ ? 0 : history_ + max_context_bytes; }
  // The `\r` that ends a context is known for a line end only by the byte after it.
  u32 future() const override { return sink_ ? 0 : max_context_bytes + 1; }

  void take(const Batch& batch, Findings& findings) override {
    lazy_spans_.settle(batch, findings);
    drop_overlapping_literals(batch, findings);
    if (tables_.regexes() != 0) drop_replaced(batch, findings);
    std::vector<u64> live = note_live_starts(findings.live_starts);
    release_backlog();
    const std::size_t settled = !backlog_.empty() ? 0
                                : live.empty()    ? findings.keys.size()
                                                  : count_settled(findings);

    if (sink_) {
      sink_->add(batch,
                 {.last = findings.last, .keys = findings.keys.first(settled), .starts = findings.starts});
    } else {
      locator_.begin_window(batch.origin + findings.last - std::min(findings.last, history_),
                            std::move(live));
    }
    FileCursor files(batch);
    for (std::size_t i = sink_ ? settled : 0; i < findings.keys.size(); ++i) {
      const u64 length = span_length(tables_, batch, findings, i);
      const Span span = files.span_of(findings.keys[i], length);
      const u64 start = batch.origin + place_of(findings.keys[i]) - length;
      const Excerpt excerpt = sink_ ? Excerpt{span} : locator_.excerpt_of(batch, span, start);
      i < settled ? receiver_(excerpt) : backlog_.push({excerpt, start});
    }
    if (!sink_) locator_.end_window(batch);
  }

 private:
  void drop_overlapping_literals(const Batch& batch, Findings& findings) {
    const std::span<u64> keys = findings.keys;
    const std::span<u64> starts = findings.starts;
    const u64 origin = batch.origin;
    std::size_t kept = 0;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const u64 key = keys[i];
      const u64 end = origin + place_of(key);
      u64& latest_end = literal_ends_[pattern_of(key)];
      if (end - tables_.literal_lengths[pattern_of(key)] < latest_end) continue;
      latest_end = end;
      if (kept != i) keys[kept] = key;
      if (kept != i && !starts.empty()) starts[kept] = starts[i];
      ++kept;
    }
    findings.keys = keys.first(kept);
  }

  void drop_replaced(const Batch& batch, Findings& findings) {
    std::size_t first_kept = findings.keys.size();
    for (std::size_t i = findings.keys.size(); i-- > 0;) {
      const u32 pattern = pattern_of(findings.keys[i]);
      if (tables_.literal_lengths[pattern] == 0) {
        if (findings.starts[i] - 1 >= earliest_later_[pattern]) continue;
        earliest_later_[pattern] = findings.starts[i] - 1;
      }
      --first_kept;
      findings.keys[first_kept] = findings.keys[i];
      findings.starts[first_kept] = findings.starts[i];
    }
    findings.keys = findings.keys.subspan(first_kept);
    findings.starts = findings.starts.subspan(first_kept);

    for (u32 regex = 0; regex < tables_.regexes(); ++regex) {
      const u32 pattern = tables_.header(regex, field::Pattern);
      const u64 earliest = std::exchange(earliest_later_[pattern], nowhere);
      if (earliest < batch.origin + findings.first && !backlog_.empty())
        replacements_.add(pattern, backlog_.pushed(), earliest);
    }
  }

  std::vector<u64> note_live_starts(const std::vector<LiveStart>& live) {
    for (u32 regex = 0; regex < tables_.regexes(); ++regex)
      earliest_live_[tables_.header(regex, field::Pattern)] = nowhere;
    std::vector<u64> starts;
    starts.reserve(live.size());
    for (const auto& [pattern, start] : live) {
      earliest_live_[pattern] = std::min(earliest_live_[pattern], start);
      starts.push_back(start);
    }
    return starts;
  }

  bool may_be_replaced(u32 pattern, u64 start) const {
    return earliest_live_[pattern] != nowhere && earliest_live_[pattern] <= start;
  }

  std::size_t count_settled(const Findings& findings) const {
    std::size_t count = 0;
    while (count < findings.keys.size() &&
           !may_be_replaced(pattern_of(findings.keys[count]), findings.starts[count] - 1)) {
      ++count;
    }
    return count;
  }

  void release_backlog() {
    for (; !backlog_.empty(); backlog_.pop()) {
      const auto [excerpt, start] = backlog_.front();
      if (replacements_.cover(excerpt.span.pattern, backlog_.popped(), start)) continue;
      if (may_be_replaced(excerpt.span.pattern, start)) return;
      sink_ ? sink_->add(excerpt.span) : receiver_(excerpt);
    }
    replacements_ = {};
  }

  const Tables& tables_;
  std::unique_ptr<SpanSink> sink_;
  OnExcerpt receiver_;
  u32 history_ = 0;
  LazySpans lazy_spans_;
  Locator locator_;
  Backlog backlog_;
  Replacements replacements_;

  // For each pattern.
  std::vector<u64> literal_ends_;
  std::vector<u64> earliest_later_;
  std::vector<u64> earliest_live_;
};

}  // namespace

std::unique_ptr<Collector> make_span_collector(const Engine& engine, std::unique_ptr<SpanSink> sink) {
  return std::make_unique<SpanCollector>(engine, std::move(sink), nullptr);
}

std::unique_ptr<Collector> make_excerpt_collector(const Engine& engine, OnExcerpt receiver) {
  return std::make_unique<SpanCollector>(engine, nullptr, std::move(receiver));
}

}  // namespace lockstep::match
