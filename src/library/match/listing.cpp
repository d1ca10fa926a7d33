#include "library/match/listing.h"

#include <algorithm>

#include "library/match/collectors.h"

namespace lockstep::match {
namespace {

constexpr u64 results_of_a_task = 1 << 14;
constexpr u64 page_bytes = 4096;
constexpr u64 huge_page_bytes = u64{2} << 20;

/// Room for a list that has `length` results so far: what the rest of the text should bring, within reason.
u64 likely_length(u64 length, const Batch& batch, const Findings& findings, u64 text_bytes) {
  const double growth = static_cast<double>(text_bytes) / static_cast<double>(batch.origin + findings.last);
  if (growth == 1) return length;
  constexpr double most_guessed = 1 << 25;
  const double guess = std::min(1.5 * growth * static_cast<double>(length), most_guessed);
  return std::max(2 * length, static_cast<u64>(guess));
}

/// With millions of results, writing them and first touching their memory take longer than finding them.
template <class Result>
class Listing {
 public:
  Listing(Engine& engine, std::vector<Result>& list, u64 text_bytes)
      : pool_(engine.pool), list_(list), text_bytes_(text_bytes) {}
  Listing(const Listing&) = delete;
  Listing& operator=(const Listing&) = delete;
  ~Listing() { list_.erase(list_.begin() + static_cast<std::ptrdiff_t>(used_), list_.end()); }

  void add(const Result& result) {
    if (used_ == list_.size()) list_.emplace_back();
    list_[used_++] = result;
  }

  /// `make(files, i)` gives the result for key i.
  template <class Make>
  void add(const Batch& batch, const Findings& findings, const Make& make) {
    const u64 count = findings.keys.size();
    if (used_ + count > list_.capacity()) move(likely_length(used_ + count, batch, findings, text_bytes_));
    if (used_ + count > list_.size()) lengthen(used_ + count);
    Result* results = list_.data() + used_;
    const auto write = [&](u64 begin, u64 end, u32) {
      FileCursor files(batch);
      for (u64 i = begin; i < end; ++i) results[i] = make(files, i);
    };
    pool_.parallel_for(count, write, {.grain = results_of_a_task, .is_long = count > 4 * results_of_a_task});
    used_ += count;
  }

 private:
  static std::span<std::byte> memory_of(std::vector<Result>& list, u64 begin, u64 end) {
    return {reinterpret_cast<std::byte*>(list.data() + begin), (end - begin) * sizeof(Result)};
  }

  void move(u64 capacity) {
    std::vector<Result> larger;
    larger.reserve(capacity);
    prefer_huge_pages(memory_of(larger, 0, capacity));
    touch(memory_of(larger, 0, used_));
    larger.assign(list_.data(), list_.data() + used_);
    list_.swap(larger);
  }

  void lengthen(u64 length) {
    require_host_memory((length - list_.size()) * sizeof(Result));
    touch(memory_of(list_, list_.size(), length));
    list_.resize(length);
  }

  // A vector fills its elements on one thread, which should not also wait for each page.
  void touch(std::span<std::byte> memory) {
    const auto touch_pages = [&](u64 begin, u64 end, u32) {
      for (u64 at = begin; at < end; at += page_bytes) memory[at] = {};
    };
    pool_.parallel_for(memory.size(), touch_pages, {.grain = huge_page_bytes, .is_long = true});
  }

  ThreadPool& pool_;
  std::vector<Result>& list_;
  u64 text_bytes_;
  u64 used_ = 0;
};

class EndLister : public Collector {
 public:
  EndLister(Engine& engine, std::vector<Match>& list, u64 text_bytes) : listing_(engine, list, text_bytes) {}

  Mode mode() const override { return Mode::Ends; }

  void take(const Batch& batch, Findings& findings) override {
    const u64* keys = findings.keys.data();
    listing_.add(batch, findings, [keys](FileCursor& files, u64 i) { return files.match_of(keys[i]); });
  }

 private:
  Listing<Match> listing_;
};

class SpanLister : public SpanSink {
 public:
  SpanLister(Engine& engine, std::vector<Span>& list, u64 text_bytes)
      : tables_(engine.tables), listing_(engine, list, text_bytes) {}

  void add(const Span& span) override { listing_.add(span); }

  void add(const Batch& batch, const Findings& findings) override {
    listing_.add(batch, findings, [&](FileCursor& files, u64 i) {
      return files.span_of(findings.keys[i], span_length(tables_, batch, findings, i));
    });
  }

 private:
  const Tables& tables_;
  Listing<Span> listing_;
};

class ResidentLister : public Collector {
 public:
  ResidentLister(Engine& engine, Buffer<u64>& list, u64 text_bytes)
      : engine_(engine), list_(list), text_bytes_(text_bytes) {}

  Mode mode() const override { return Mode::Ends; }
  bool works_on_host() const override { return false; }

  void take(const Batch& batch, Findings& findings) override {
    const u64 count = findings.resident_keys.size();
    if (count == 0) return;
    if (used_ + count > list_.size()) {
      const Buffer<u64> larger =
          engine_.device.allocate<u64>(likely_length(used_ + count, batch, findings, text_bytes_));
      if (used_ != 0) engine_.rebase(list_.slice(0, used_), 0, larger.slice(0, used_));
      list_ = larger;
    }
    engine_.rebase(findings.resident_keys, batch.origin, list_.slice(used_, count));
    used_ += count;
  }

  void finish() override { list_ = list_.slice(0, used_); }

 private:
  Engine& engine_;
  Buffer<u64>& list_;
  u64 text_bytes_;
  u64 used_ = 0;
};

}  // namespace

std::unique_ptr<Collector> make_lister(Engine& engine, std::vector<Match>& list, u64 text_bytes) {
  return std::make_unique<EndLister>(engine, list, text_bytes);
}

std::unique_ptr<Collector> make_lister(Engine& engine, std::vector<Span>& list, u64 text_bytes) {
  return make_span_collector(engine, std::make_unique<SpanLister>(engine, list, text_bytes));
}

std::unique_ptr<Collector> make_lister(Engine& engine, Buffer<u64>& list, u64 text_bytes) {
  return std::make_unique<ResidentLister>(engine, list, text_bytes);
}

}  // namespace lockstep::match
