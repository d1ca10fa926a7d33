// Scans of a text that is in memory as a whole.
#include <fmt/core.h>

#include <algorithm>

#include "library/match/codes.h"
#include "library/match/collectors.h"
#include "support/host_memory.h"

namespace lockstep::match {
namespace {

// Positions in a batch leave their top bit free.
constexpr u64 longest_batch = u64{1} << 30;

void scan(Engine& engine, const Text& text, Receiver receiver) {
  const auto* host = std::get_if<std::string_view>(&text.bytes);
  const std::array<u64, 1> size = {host != nullptr ? host->size() : std::get<Buffer<u8>>(text.bytes).size()};
  const std::span<const u64> ends = text.file_ends.empty() ? size : text.file_ends;
  if (!std::ranges::is_sorted(ends) || ends.back() != size[0]) {
    throw Error(codes::bad_file_ends,
                fmt::format("the file ends fall, or do not stop at the text's {} bytes", size[0]),
                "give the offset after each file's last byte, in order.");
  }

  const std::unique_ptr<Collector> collector = make_collector(engine, std::move(receiver));
  Engine::Scan scan(engine, *collector);
  // Nothing overlaps a copy here, so longer batches than a stream's make fewer waits.
  const u64 step =
      host != nullptr && engine.has_own_memory() ? u64{8} * engine.tuning.batch_bytes : longest_batch;
  for (u64 first = 0; first < size[0]; first += step) {
    const u64 origin = first - std::min<u64>(first, scan.history());
    const u64 last = std::min(first + step, size[0]);
    const u64 length = std::min(last + lookahead, size[0]) - origin;
    auto end = std::ranges::upper_bound(ends, origin);
    Batch batch{.text = host != nullptr ? engine.resident(host->substr(origin, length))
                                        : std::get<Buffer<u8>>(text.bytes).slice(origin, length),
                .first = static_cast<u32>(first - origin),
                .last = static_cast<u32>(last - origin),
                .origin = origin,
                .first_file = static_cast<u64>(end - ends.begin()),
                .first_file_start = end == ends.begin() ? 0 : end[-1]};
    for (; end != ends.end() && *end <= origin + length; ++end) batch.file_ends.push_back(*end - origin);
    scan.run(batch);
  }
  collector->finish();
}

// With millions of results, first touching their memory takes longer than finding them.
template <class Result>
void grow(std::vector<Result>& results) {
  std::vector<Result> larger;
  larger.reserve(2 * results.size() + 16);
  prefer_huge_pages({reinterpret_cast<std::byte*>(larger.data()), larger.capacity() * sizeof(Result)});
  larger.assign(results.begin(), results.end());
  results.swap(larger);
}

template <class Result>
std::vector<Result> gather(Engine& engine, const Text& text) {
  std::vector<Result> results;
  scan(engine, text, [&](const Result& result) {
    if (results.size() == results.capacity()) grow(results);
    results.push_back(result);
  });
  return results;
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

std::vector<Match> Matcher::ends(const Text& text) { return gather<Match>(*engine_, text); }
std::vector<Span> Matcher::spans(const Text& text) { return gather<Span>(*engine_, text); }
std::vector<Occurrence> Matcher::occurrences(const Text& text) { return gather<Occurrence>(*engine_, text); }

std::vector<u64> Matcher::counts(const Text& text) {
  std::vector<u64> all;
  scan(*engine_, text, [&](std::span<const u64> counts) { all.assign(counts.begin(), counts.end()); });
  return all;
}

}  // namespace lockstep::match
