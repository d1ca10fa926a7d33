// Settles leftmost-longest spans, in one pass and in the order of their ends.
//
// The device gives candidates, of which each replaces those of its pattern that start no earlier. So a
// candidate waits while its pattern has a live state with such a start, and those behind it wait their turn.
#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

#include "library/match/codes.h"
#include "library/match/collectors.h"
#include "support/text.h"

namespace lockstep::match {
namespace {

constexpr u64 nowhere = ~u64{0};

/// Counts lines along the stream.
struct LineCursor {
  u64 position = 0;
  u64 line = 1;
  u64 line_start = 0;

  void advance(const Batch& batch, u64 to) {
    const u64 file_start = batch.file_start(batch.file_at(static_cast<u32>(to - batch.origin)));
    if (file_start >= position) *this = {file_start, 1, file_start};
    const std::string_view text = batch.host_text.substr(0, to - batch.origin);
    for (std::size_t at = position - batch.origin; (at = text.find('\n', at)) != std::string_view::npos;) {
      line_start = batch.origin + ++at;
      ++line;
    }
    position = to;
  }
};

struct Place {
  u64 line = 0;
  u64 column = 0;
  std::string text;  ///< Empty while the batch has it.
};

struct Candidate {
  Span span;
  u64 start;    ///< In the stream.
  u64 earlier;  ///< The number of its pattern's candidate before it.
  bool is_replaced = false;
  Place place;
};

class SpanCollector : public Collector {
 public:
  SpanCollector(const Engine& engine, OnSpan on_span, OnExcerpt on_excerpt)
      : engine_(engine),
        tables_(engine.tables),
        on_span_(std::move(on_span)),
        on_excerpt_(std::move(on_excerpt)),
        latest_(tables_.patterns(), nowhere),
        literal_ends_(tables_.patterns()),
        earliest_live_(tables_.patterns(), nowhere) {
    if (!on_excerpt_) return;
    history_ = max_excerpt_bytes;
    for (const u32 length : tables_.literal_lengths) history_ = std::max(history_, length);
  }

  Mode mode() const override { return Mode::Spans; }
  u32 history() const override { return history_; }

  void take(const Batch& batch, const Findings& findings) override {
    const u64 fresh = released_ + waiting_.size();
    FileCursor files(batch);
    for (std::size_t i = 0; i < findings.keys.size(); ++i)
      add(files.match_of(findings.keys[i]), batch.origin + place_of(findings.keys[i]),
          findings.starts[i] - 1);
    const std::vector<u64> live = note_live_starts(findings.live_starts);
    if (on_excerpt_)
      locate(batch, fresh, live, batch.origin + findings.last - std::min(findings.last, history_));
    release(batch);
    keep(batch, fresh);
  }

 private:
  Candidate& numbered(u64 number) { return waiting_[number - released_]; }

  void add(const Match& match, u64 end, u64 start) {
    u64& latest = latest_[match.pattern];
    if (const u32 length = tables_.literal_lengths[match.pattern]; length != 0) {
      start = end - length;
      if (start < literal_ends_[match.pattern]) return;
      literal_ends_[match.pattern] = end;
    }
    for (; latest != nowhere && latest >= released_ && numbered(latest).start >= start;
         latest = numbered(latest).earlier)
      numbered(latest).is_replaced = true;
    waiting_.push_back({{match.file, match.end, match.pattern, match.end - (end - start)}, start, latest});
    latest = released_ + waiting_.size() - 1;
  }

  std::vector<u64> note_live_starts(const std::vector<u64>& starts) {
    std::vector<u64> live;
    for (u32 regex = 0; regex < tables_.regexes(); ++regex) {
      u64& earliest = earliest_live_[tables_.header(regex, field::Pattern)];
      earliest = nowhere;
      if (starts.empty()) continue;
      for (const u64 start : std::span(starts).subspan(u64{64} * tables_.header(regex, field::Carry),
                                                       u64{64} * tables_.header(regex, field::Words))) {
        if (start == 0) continue;
        earliest = std::min(earliest, start - 1);
        live.push_back(start - 1);
      }
    }
    return live;
  }

  // The next batch may lack the bytes before `horizon`, so the places of the live starts there are kept.
  void locate(const Batch& batch, u64 fresh, const std::vector<u64>& live, u64 horizon) {
    std::vector<std::pair<u64, Place*>> wanted;
    const auto want = [&](u64 start, Place& place) {
      if (start < lines_.position) place = far_places_.at(start);
      if (start >= lines_.position) wanted.emplace_back(start, &place);
    };
    for (u64 number = fresh; number < released_ + waiting_.size(); ++number) {
      if (!numbered(number).is_replaced) want(numbered(number).start, numbered(number).place);
    }
    std::map<u64, Place> far_places;
    for (const u64 start : live) {
      if (start < horizon && !far_places.contains(start)) want(start, far_places[start]);
    }

    std::ranges::sort(wanted, {}, &std::pair<u64, Place*>::first);
    LineCursor cursor = lines_;
    for (const auto& [start, place] : wanted) {
      if (cursor.position <= horizon) lines_ = cursor;
      cursor.advance(batch, start);
      *place = {cursor.line, start - cursor.line_start + 1};
    }
    lines_.advance(batch, horizon);
    for (auto& [start, place] : far_places) {
      if (place.text.empty()) place.text = batch.host_text.substr(start - batch.origin, max_excerpt_bytes);
    }
    far_places_ = std::move(far_places);
  }

  static std::string_view text_of(const Batch& batch, const Candidate& candidate) {
    const std::string_view from = candidate.place.text.empty()
                                      ? batch.host_text.substr(candidate.start - batch.origin)
                                      : std::string_view(candidate.place.text);
    return from.substr(0, std::min<u64>(candidate.span.end - candidate.span.start, max_excerpt_bytes));
  }

  void release(const Batch& batch) {
    for (; !waiting_.empty(); waiting_.pop_front(), ++released_) {
      const Candidate& next = waiting_.front();
      if (!next.is_replaced && earliest_live_[next.span.pattern] <= next.start) break;
      if (released_ < kept_) kept_bytes_ -= sizeof next + next.place.text.size();
      if (next.is_replaced) continue;
      on_span_ ? on_span_(next.span)
               : on_excerpt_({next.span, next.place.line, next.place.column, text_of(batch, next)});
    }
  }

  void keep(const Batch& batch, u64 fresh) {
    for (kept_ = std::max(fresh, released_); kept_ < released_ + waiting_.size(); ++kept_) {
      Candidate& candidate = numbered(kept_);
      if (on_excerpt_ && !candidate.is_replaced)
        candidate.place.text = std::string(text_of(batch, candidate));
      kept_bytes_ += sizeof candidate + candidate.place.text.size();
      if (kept_bytes_ <= engine_.tuning.most_waiting_bytes) continue;
      throw Error(codes::too_many_waiting_spans,
                  fmt::format("{} spans wait for a match of {} that may still grow", waiting_.size(),
                              in_quotes(engine_.patterns.text(waiting_.front().span.pattern))),
                  "bound that pattern's repetitions, scan for it alone, or ask for ends in place of spans.");
    }
  }

  const Engine& engine_;
  const Tables& tables_;
  OnSpan on_span_;
  OnExcerpt on_excerpt_;
  u32 history_ = 0;

  std::deque<Candidate> waiting_;
  u64 released_ = 0;  ///< The number of the first of them.
  u64 kept_ = 0;      ///< The number of the first that `kept_bytes_` does not count.
  u64 kept_bytes_ = 0;

  // For each pattern.
  std::vector<u64> latest_;
  std::vector<u64> literal_ends_;
  std::vector<u64> earliest_live_;

  LineCursor lines_;
  std::map<u64, Place> far_places_;
};

}  // namespace

std::unique_ptr<Collector> make_span_collector(const Engine& engine, OnSpan on_span, OnExcerpt on_excerpt) {
  return std::make_unique<SpanCollector>(engine, std::move(on_span), std::move(on_excerpt));
}

}  // namespace lockstep::match
