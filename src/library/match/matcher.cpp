// Scans of a text that is in memory as a whole.
#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "library/match/codes.h"
#include "library/match/collectors.h"
#include "library/match/listing.h"

namespace lockstep::match {
namespace {

// Positions in a batch leave their top bit free.
constexpr u64 longest_batch = u64{1} << 30;

u64 size_of(const Text& text) {
  return std::visit([](const auto& bytes) -> u64 { return bytes.size(); }, text.bytes);
}

void scan(Engine& engine, const Text& text, std::unique_ptr<Collector> collector) {
  const auto* host = std::get_if<std::string_view>(&text.bytes);
  const u64 size = size_of(text);
  const std::span<const u64> ends = text.file_ends.empty() ? std::span(&size, 1) : text.file_ends;
  if (!std::ranges::is_sorted(ends) || ends.back() != size) {
    throw Error(codes::bad_file_ends,
                fmt::format("the file ends fall, or do not stop at the text's {} bytes", size),
                "give the offset after each file's last byte, in order.");
  }

  Engine::Scan scan(engine, *collector);
  const bool copies = host != nullptr && engine.has_own_memory();
  // The caller's memory is there already, so batches may be longer than a stream's, which makes fewer waits.
  const u64 step = copies ? u64{8} * engine.tuning.batch_bytes : longest_batch;
  const auto prepare = [&](u64 first, u64 number) {
    const u64 origin = first - std::min<u64>(first, scan.history());
    const u64 last = size - first <= step ? size : preferred_cut(first, first + step, ends);
    const u64 length = std::min(last + lookahead, size) - origin;
    auto end = std::ranges::upper_bound(ends, origin);
    Batch batch{.text = host != nullptr ? engine.resident(host->substr(origin, length), number)
                                        : std::get<Buffer<u8>>(text.bytes).slice(origin, length),
                .host_text = host != nullptr ? host->substr(origin, length) : std::string_view(),
                .first = static_cast<u32>(first - origin),
                .last = static_cast<u32>(last - origin),
                .origin = origin,
                .first_file = static_cast<u64>(end - ends.begin()),
                .first_file_start = end == ends.begin() ? 0 : end[-1]};
    for (; end != ends.end() && *end <= origin + length; ++end) batch.file_ends.push_back(*end - origin);
    return batch;
  };

  std::future<Batch> next;
  for (u64 first = 0, number = 0; first < size; ++number) {
    const Batch batch = next.valid() ? next.get() : prepare(first, number);
    first = batch.origin + batch.last;
    if (copies && first < size) next = std::async(std::launch::async, prepare, first, number + 1);
    scan.run(batch);
  }
  collector->finish();
}

template <class List>
void list_all(Engine& engine, const Text& text, List& list) {
  scan(engine, text, make_lister(engine, list, size_of(text)));
}

}  // namespace

Matcher::Matcher(const Device& device, const PatternSet& patterns, parallel::Schedule schedule)
    : Matcher(device, patterns, Tuning(device.traits(), schedule)) {}
Matcher::Matcher(const Device& device, const PatternSet& patterns, const Tuning& tuning)
    : engine_(std::make_unique<Engine>(device, patterns, tuning)) {}
Matcher::Matcher(Matcher&& other) noexcept = default;
Matcher& Matcher::operator=(Matcher&& other) noexcept = default;
Matcher::~Matcher() = default;

const Device& Matcher::device() const { return engine_->device; }
const PatternSet& Matcher::patterns() const { return engine_->patterns; }

void Matcher::start_profile() { engine_->start_profile(); }
std::vector<PatternCost> Matcher::profile() const { return engine_->profile(); }

void Matcher::ends(const Text& text, std::vector<Match>& list) { list_all(*engine_, text, list); }
void Matcher::spans(const Text& text, std::vector<Span>& list) { list_all(*engine_, text, list); }

std::vector<Match> Matcher::ends(const Text& text) {
  std::vector<Match> list;
  ends(text, list);
  return list;
}

std::vector<Span> Matcher::spans(const Text& text) {
  std::vector<Span> list;
  spans(text, list);
  return list;
}

Buffer<u64> Matcher::resident_ends(const Text& text) {
  Buffer<u64> list;
  list_all(*engine_, text, list);
  return list;
}

std::vector<Occurrence> Matcher::occurrences(const Text& text) {
  std::vector<Occurrence> list;
  scan(*engine_, text, make_collector(*engine_, [&](const Occurrence& found) { list.push_back(found); }));
  return list;
}

std::vector<u64> Matcher::counts(const Text& text) {
  std::vector<u64> all;
  const auto keep = [&](std::span<const u64> counts) { all.assign(counts.begin(), counts.end()); };
  scan(*engine_, text, make_collector(*engine_, keep));
  return all;
}

}  // namespace lockstep::match
