#include "library/match/collectors.h"

#include <algorithm>
#include <set>

namespace lockstep::match {
namespace {

class EndCollector : public Collector {
 public:
  explicit EndCollector(OnMatch receiver) : receiver_(std::move(receiver)) {}

  Mode mode() const override { return Mode::Ends; }

  void take(const Batch& batch, Findings& findings) override {
    FileCursor files(batch);
    for (const u64 key : findings.keys) receiver_(files.match_of(key));
  }

 private:
  OnMatch receiver_;
};

class SpanReceiver : public SpanSink {
 public:
  SpanReceiver(const Tables& tables, OnSpan receiver) : tables_(tables), receiver_(std::move(receiver)) {}

  void add(const Span& span) override { receiver_(span); }

  void add(const Batch& batch, const Findings& findings) override {
    FileCursor files(batch);
    for (std::size_t i = 0; i < findings.keys.size(); ++i)
      receiver_(files.span_of(findings.keys[i], span_length(tables_, batch, findings, i)));
  }

 private:
  const Tables& tables_;
  OnSpan receiver_;
};

class CountCollector : public Collector {
 public:
  CountCollector(OnCounts receiver, u32 patterns) : receiver_(std::move(receiver)), counts_(patterns) {}

  Mode mode() const override { return Mode::Counts; }

  void take(const Batch& /*batch*/, Findings& findings) override {
    std::ranges::transform(findings.counts, counts_, counts_.begin(), std::plus<>());
  }

  void finish() override { receiver_(counts_); }

 private:
  OnCounts receiver_;
  std::vector<u64> counts_;
};

class OccurrenceCollector : public Collector {
 public:
  explicit OccurrenceCollector(OnOccurrence receiver) : receiver_(std::move(receiver)) {}

  Mode mode() const override { return Mode::Occurrences; }

  void take(const Batch& batch, Findings& findings) override {
    for (const u64 key : findings.keys) {
      move_to(batch.first_file + place_of(key));
      patterns_.insert(pattern_of(key));
    }
    move_to(batch.first_file + batch.file_at(findings.last));
  }

 private:
  void move_to(u64 file) {
    if (file == file_) return;
    for (const u32 pattern : patterns_) receiver_({file_, pattern});
    patterns_.clear();
    file_ = file;
  }

  OnOccurrence receiver_;
  u64 file_ = 0;
  std::set<u32> patterns_;  ///< Of that file, so far.
};

}  // namespace

std::unique_ptr<Collector> make_collector(const Engine& engine, Receiver receiver) {
  if (auto* on_match = std::get_if<OnMatch>(&receiver))
    return std::make_unique<EndCollector>(std::move(*on_match));
  if (auto* on_span = std::get_if<OnSpan>(&receiver))
    return make_span_collector(engine, std::make_unique<SpanReceiver>(engine.tables, std::move(*on_span)));
  if (auto* on_excerpt = std::get_if<OnExcerpt>(&receiver))
    return make_excerpt_collector(engine, std::move(*on_excerpt));
  if (auto* on_counts = std::get_if<OnCounts>(&receiver))
    return std::make_unique<CountCollector>(std::move(*on_counts), engine.tables.patterns());
  return std::make_unique<OccurrenceCollector>(std::move(std::get<OnOccurrence>(receiver)));
}

}  // namespace lockstep::match
