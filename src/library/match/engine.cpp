#include "library/match/engine.h"

#include <bit>
#include <future>
#include <utility>

#include "library/match/codes.h"

namespace lockstep::match {
namespace {

constexpr u32 recent_occurrences = 1 << 14;

// A CPU needs only one, since its back end keeps a copy for each thread.
u32 count_rows(const Tables& tables, const Tuning& tuning) {
  constexpr u32 most_rows = 32;
  constexpr u32 most_counts = 1 << 15;
  if (!tuning.is_for_gpu) return 1;
  return std::bit_floor(std::clamp(most_counts / std::max(tables.patterns(), 1U), 1U, most_rows));
}

}  // namespace

Engine::Engine(const Device& owner, const PatternSet& set, Tuning sizes)
    : device(owner),
      patterns(set),
      tables(*set.tables_),
      tuning(std::move(sizes)),
      pool(owner.options().threads),
      work_(owner, tables, tuning),
      plan_(tables, tuning),
      filtering_(work_),
      confirming_(work_),
      sweeping_(work_),
      ordering_(work_),
      buffers_{.found = {.totals = owner.allocate<u64>(total_words),
                         .patterns = tables.patterns(),
                         .count_rows = count_rows(tables, tuning),
                         .counts = owner.allocate<u64>(u64{count_rows(tables, tuning)} * tables.patterns()),
                         .recent = owner.allocate<u64>(recent_occurrences)},
               .is_swept = owner.allocate<u32>(tables.regexes()),
               .spent = owner.allocate<u32>(tables.regexes())},
      texts_{kit::ScratchPool(owner, kit::ScratchPool::Growth::Spare),
             kit::ScratchPool(owner, kit::ScratchPool::Growth::Spare)} {}

Buffer<u8> Engine::resident(std::string_view bytes, u64 number) {
  const HostSpan elements(Type::U8, std::as_bytes(std::span(bytes)));
  if (!has_own_memory()) return Buffer<u8>(kit::share(device, elements));
  Buffer<u8> text = texts_[number % 2].take<u8>(0, bytes.size());
  text.write_concurrently(elements);
  return text;
}

void Engine::rebase(const Buffer<u64>& keys, u64 origin, const Buffer<u64>& to) {
  work_.record(kit::Launch(work_.kernels.get("order.lk", "rebase"),
                           {{"keys", keys}, {"by", origin << pattern_bits}, {"rebased", to}}));
}

void Engine::start_profile() {
  buffers_.found.work = device.allocate<u64>(u64{work_counter::Count} * tables.patterns());
}

std::vector<PatternCost> Engine::profile() const {
  // What each takes on a server's processor.
  constexpr double seconds_of_a_place = 15e-9;
  constexpr double seconds_of_a_quick_byte = 1.5e-9;
  constexpr double seconds_of_a_slow_byte = 15e-9;
  std::vector<PatternCost> costs(tables.patterns());
  if (buffers_.found.work.empty()) return costs;
  const std::vector<u64> work = buffers_.found.work.read();
  const auto counter = [&](u64 number, u32 which) { return work[work_counter::Count * number + which]; };
  const auto cost_of = [](u64 places, u64 quick, u64 slow) {
    return PatternCost{places, quick + slow,
                       seconds_of_a_place * static_cast<double>(places) +
                           seconds_of_a_quick_byte * static_cast<double>(quick) +
                           seconds_of_a_slow_byte * static_cast<double>(slow)};
  };
  for (u32 pattern = 0; pattern < costs.size(); ++pattern)
    costs[pattern] = cost_of(counter(pattern, work_counter::LiteralPlaces), 0, 0);
  for (u32 regex = 0; regex < tables.regexes(); ++regex) {
    const u32 pattern = tables.header(regex, field::Pattern);
    costs[pattern] =
        cost_of(counter(regex, work_counter::Places),
                counter(regex, work_counter::QuickBytes) + counter(pattern, work_counter::SharedBytes),
                counter(regex, work_counter::SlowBytes));
  }
  return costs;
}

void Engine::begin_scan(Mode mode) {
  plan_.begin_scan(mode);
  finished_windows_ = 0;
  work_.list.clear();
  for (Carry* carry : {&buffers_.entering, &buffers_.leaving}) {
    if (carry->states.empty()) carry->states = device.allocate<u64>(tables.carry_words());
    if (mode == Mode::Spans && carry->starts.empty())
      carry->starts = device.allocate<u64>(u64{64} * tables.carry_words());
  }
  work_.list.fill(buffers_.entering.states, 0);
  sweeping_.begin_scan(mode, buffers_.is_swept);
}

void Engine::prepare_buffers(Mode mode) {
  const auto renew = [&](Buffer<u64>& buffer, Slot slot) {
    buffer = {};  // If the slot must grow, its old memory can then go first.
    buffer = work_.scratch.take<u64>(slot, plan_.capacity());
  };
  const bool has_regexes = tables.regexes() != 0;
  const bool is_even = finished_windows_ % 2 == 0;
  Output& to = output();
  buffers_.found.keys = buffers_.found.starts = {};
  if (has_regexes) renew(buffers_.hits, Slot::Hits);
  if (mode != Mode::Counts) renew(to.keys, is_even ? Slot::EvenKeys : Slot::OddKeys);
  if (mode == Mode::Spans && has_regexes) renew(to.starts, is_even ? Slot::EvenStarts : Slot::OddStarts);
  buffers_.found.mode = mode;
  buffers_.found.keys = to.keys;
  buffers_.found.starts = to.starts;

  work_.list.fill(buffers_.found.totals, 0);
  if (mode == Mode::Counts) work_.list.fill(buffers_.found.counts, 0);
  if (mode == Mode::Occurrences) work_.list.fill(buffers_.found.recent, 0);
}

Totals Engine::read_totals() {
  std::array<u64, total_words> totals{};
  work_.list.read(totals, buffers_.found.totals);
  work_.submit();
  return std::bit_cast<Totals>(totals);
}

void Engine::order_findings(const Window& window, u64 count) {
  const bool has_starts = window.finds_spans() && tables.regexes() != 0;
  Findings& findings = output().findings;
  findings.first = window.first;
  findings.last = window.last;
  findings.resident_keys = buffers_.found.keys.slice(0, count);
  findings.resident_starts = buffers_.found.starts.slice(0, has_starts ? count : 0);
  const auto place_at = [&](u32 position) {
    return window.mode == Mode::Occurrences ? window.batch.file_at(position) : position;
  };
  ordering_.sort_results(findings.resident_keys, findings.resident_starts, place_at(window.first),
                         place_at(window.last), plan_.capacity());
  findings.counts.resize(window.mode == Mode::Counts ? buffers_.found.counts.size() : 0);
  if (!findings.counts.empty()) work_.list.read(findings.counts, buffers_.found.counts);
  work_.submit();
  for (; findings.counts.size() > tables.patterns(); findings.counts.pop_back())
    findings.counts[(findings.counts.size() - 1) % tables.patterns()] += findings.counts.back();
  findings.live_starts.clear();
  if (has_starts && window.goes_on) read_live_starts(tables, buffers_.leaving, findings.live_starts);
}

bool Engine::try_window(const Window& window) {
  prepare_buffers(window.mode);
  if (sweeping_.swept().size() != tables.patterns()) filtering_.record(window, buffers_, sweeping_.swept());
  if (tables.regexes() != 0) work_.list.fill(buffers_.leaving.states, 0);
  Totals totals = read_totals();
  if (totals.needed_capacity() <= plan_.capacity() && (totals.hits != 0 || !sweeping_.swept().empty())) {
    if (totals.hits != 0) {
      const Buffer<u64> hits = buffers_.hits.slice(0, totals.hits);
      ordering_.sort(hits);
      confirming_.record(window, buffers_, hits, sweeping_.limits(window, buffers_));
    }
    sweeping_.record(window, buffers_);
    totals = read_totals();
  }
  if (totals.long_chains != 0) {
    sweeping_.adopt(buffers_.is_swept);
    return false;
  }
  const bool fits = totals.needed_capacity() <= plan_.capacity();
  plan_.adapt(window.length(), totals.needed_capacity());
  if (!fits) return false;
  if (window.goes_on) sweeping_.record_carry(buffers_);
  order_findings(window, totals.results);
  std::swap(buffers_.entering, buffers_.leaving);
  ++finished_windows_;
  sweeping_.finish_window(buffers_.is_swept);
  return true;
}

Engine::Scan::Scan(Engine& engine, Collector& collector) : engine_(engine), collector_(collector) {
  if (engine.is_scanning_) {
    throw Error(codes::misused_stream, "the matcher is in the middle of another scan",
                "finish that stream first, or make a second `Matcher` from the same patterns.");
  }
  engine.begin_scan(collector.mode());
  engine.is_scanning_ = true;
}

// This is at least 1, since an assertion reads the byte before a position.
u32 Engine::Scan::history() const {
  return std::max(engine_.filtering_.longest_literal(), collector_.history());
}

// A stream that was flushed learns only later that its file ended there. No state outlives a file.
void Engine::Scan::end_carried_file(const Batch& batch) {
  engine_.work_.list.fill(engine_.buffers_.entering.states, 0);
  Findings nothing{.first = batch.first, .last = batch.first};
  collector_.take(batch, nothing);
  is_inside_file_ = false;
}

void Engine::Scan::run(const Batch& batch) {
  if (is_inside_file_ && std::ranges::binary_search(batch.file_ends, batch.first)) end_carried_file(batch);
  if (batch.first == batch.last) return;
  Engine& engine = engine_;
  const Buffer<u32> file_ends = engine.work_.scratch.take<u32>(Slot::FileEnds, batch.file_ends.size());
  if (!file_ends.empty()) engine.work_.list.upload(file_ends, batch.file_ends);

  // Three windows are in flight: the device scans one, the previous one's results are copied to the host, and
  // the collector processes the one before that.
  std::array<std::shared_future<void>, 2> taken;
  for (u32 first = batch.first; first < batch.last;) {
    std::shared_future<void>& own = taken[engine.finished_windows_ % 2];
    const std::shared_future<void>& other = taken[(engine.finished_windows_ + 1) % 2];
    if (own.valid()) std::exchange(own, {}).get();
    const u32 last = engine.plan_.window_end(batch, first);
    const bool goes_on = !std::ranges::binary_search(batch.file_ends, last);
    const Window window{batch, file_ends, collector_.mode(), first, last, goes_on};
    Output* output = &engine.output();
    if (!engine.try_window(window)) continue;
    first = window.last;
    is_inside_file_ = window.goes_on;

    auto take = [this, &batch, output, before = other]() mutable {
      const std::shared_future<void> earlier = std::exchange(before, {});
      if (collector_.works_on_host()) output->bring_to_host(engine_.device);
      if (earlier.valid()) earlier.get();
      collector_.take(batch, output->findings);
    };
    if (first < batch.last && collector_.works_on_host() &&
        output->findings.resident_keys.size() >= engine.tuning.least_taken_aside) {
      own = std::async(std::launch::async, std::move(take));
    } else {
      take();
    }
  }
  engine.work_.submit();  // No upload may outlive the batch.
}

}  // namespace lockstep::match
