#include "library/match/engine.h"

#include <fmt/core.h>

#include <algorithm>

#include "library/match/codes.h"
#include "runtime/state.h"
#include "text/embedded_program.h"

namespace lockstep::match {
namespace {

// As in kernels/common.lk.
constexpr u32 result_total = 0;
constexpr u32 hit_total = 1;

constexpr u32 positions_of_a_word = 32;
constexpr u32 recent_occurrences = 1 << 14;
constexpr u64 most_start_bytes = u64{32} << 20;
// A span takes several times the host memory of an end.
constexpr u32 most_spans_of_a_window = 1 << 19;

/// The generic arguments of the kernels.
struct Shape {
  u32 mark_group;
  u32 verify_group;
  u32 confirm_group;
  u32 stage;
};

// On a CPU, `mark` is one vector wide, and the rest is scalar code.
Shape shape_of(const Tuning& tuning) {
  return tuning.is_for_gpu ? Shape{256, 128, 32, 5} : Shape{32, 1, 1, 128};
}

}  // namespace

Tuning::Tuning(const Traits& traits, parallel::Schedule schedule)
    : is_for_gpu(schedule == parallel::Schedule::ForDevice ? traits.kind == DeviceKind::Gpu
                                                           : schedule == parallel::Schedule::Gpu),
      // On a CPU, `verify` should find the text still in the cache.
      window_bytes(is_for_gpu ? 512 << 20 : std::clamp(2 * traits.compute_units, 8U, 64U) << 20),
      batch_bytes(32 << 20),
      capacity(is_for_gpu ? 1 << 22 : 1 << 21),
      mark_rounds(is_for_gpu ? 128 : 2048),
      verify_rounds(is_for_gpu ? 8 : 2048),
      block_bytes(is_for_gpu ? 512 : 4096),
      workers(traits.compute_units * (is_for_gpu ? 512 : 16)) {}

u32 Batch::file_at(u32 position) const {
  return static_cast<u32>(std::ranges::upper_bound(file_ends, position) - file_ends.begin());
}

Engine::Engine(const Device& owner, const PatternSet& set, Tuning sizes)
    : device(owner),
      patterns(set),
      tables(*set.tables_),
      tuning(std::move(sizes)),
      algorithms_(owner, tuning.is_for_gpu ? parallel::Schedule::Gpu : parallel::Schedule::Cpu),
      list_(owner),
      tier_masks_(owner.upload(tables.tier_masks)),
      entries_(owner.upload(tables.entries)),
      data_(owner.upload(tables.data)),
      filter_(owner.upload(tables.filter)),
      buckets_(owner.upload(tables.buckets)),
      headers_(owner.upload(tables.headers)),
      unfiltered_(owner.upload(tables.unfiltered)),
      class_maps_(owner.upload(tables.class_maps)),
      totals_(owner.allocate<u64>(host_totals_.size())),
      counts_(owner.allocate<u64>(tables.patterns())),
      recent_(owner.allocate<u64>(recent_occurrences)) {
  for (const u32 length : tables.literal_lengths) longest_literal_ = std::max(longest_literal_, length);
  for (u32 regex = 0; regex < tables.regexes(); ++regex)
    most_words_ = std::max(most_words_, tables.header(regex, field::Words));
}

const Kernel& Engine::kernel(std::string_view file, const std::string& choice) {
  for (const auto& [name, kernel] : kernels_) {
    if (name == choice) return kernel;
  }
  const Program program = embedded_program(fmt::format("library/match/kernels/{}", file), choice);
  return kernels_.emplace_back(choice, device.load(program)).second;
}

template <class... Types>
void Engine::launch(const Kernel& kernel, const Types&... arguments) {
  const std::array<Argument, sizeof...(Types)> all{Argument(arguments)...};
  if (tuning.before_launch) {
    submit();
    tuning.before_launch(kernel, all);
  }
  list_.launch(kernel, all);
}

template <Element T>
Buffer<T> Engine::room(Buffer<T>& kept, u64 length) const {
  if (kept.size() < length) {
    kept = {};  // First, so that the old and the new need not fit side by side.
    kept = device.allocate<T>(length + length / 8);
  }
  return kept.slice(0, length);
}

void Engine::submit() {
  if (list_.size() != 0) list_.submit();
  list_.clear();
}

bool Engine::has_own_memory() const { return !runtime::Access::state(device)->shares_host_memory; }

Buffer<u8> Engine::resident(std::string_view bytes) {
  if (!has_own_memory())
    return Buffer<u8>(device.wrap(Type::U8, reinterpret_cast<u64>(bytes.data()), bytes.size()));
  Buffer<u8> text = room(text_, bytes.size());
  list_.upload(text, HostSpan(Type::U8, std::as_bytes(std::span(bytes))));
  return text;
}

void Engine::reserve_lists(u64 capacity) {
  capacity_ = capacity;
  hits_ = room(hits_, tables.regexes() != 0 ? capacity : 0);
  results_ = room(results_, capacity);
  if (mode_ == Mode::Spans) result_starts_ = room(result_starts_, capacity);
}

void Engine::begin(Mode mode) {
  mode_ = mode;
  step_ = tuning.window_bytes;
  list_.clear();
  reserve_lists(mode == Mode::Spans ? std::min(tuning.capacity, most_spans_of_a_window) : tuning.capacity);
  for (Carry* carry : {&carried_, &carry_}) {
    carry->states = room(carry->states, tables.carry_words());
    if (mode == Mode::Spans) carry->starts = room(carry->starts, u64{64} * tables.carry_words());
  }
  list_.fill(carried_.states, 0);
}

void Engine::filter(const Window& window) {
  const Shape shape = shape_of(tuning);
  list_.fill(totals_, 0);
  if (mode_ == Mode::Counts) list_.fill(counts_, 0);
  if (mode_ == Mode::Occurrences) list_.fill(recent_, 0);

  if (!tables.entries.empty()) {
    const u32 from = window.first - std::min(window.first, longest_literal_ - 1);
    const Buffer<u64> marks = room(marks_, ceil_divide(window.last - from, positions_of_a_word));
    launch(kernel("filter.lk", fmt::format("mark<{}>", shape.mark_group)), window.batch.text, from,
           tuning.mark_rounds, tables.fold, tier_masks_, filter_, marks.reinterpret<u8>());
    launch(kernel("filter.lk", fmt::format("verify<{}, {}>", shape.verify_group, shape.stage)),
           window.batch.text, window.file_ends, from, window.first, window.last, tuning.verify_rounds,
           static_cast<u32>(mode_), tables.fold, tier_masks_, buckets_, entries_, data_, class_maps_, marks,
           hits_, results_, totals_, counts_, recent_);
  }
  if (tables.regexes() != 0) {
    launch(kernel("confirm.lk", "seed"), window.first, window.last, tuning.block_bytes,
           ceil_divide(window.last - window.first, tuning.block_bytes), window.goes_on, headers_, unfiltered_,
           carried_.states, hits_, totals_);
    list_.fill(carry_.states, 0);
    if (mode_ == Mode::Spans) list_.fill(carry_.starts, 0);
  }
  list_.read(host_totals_, totals_);
  submit();
}

void Engine::confirm(const Window& window, u32 count) {
  const Shape shape = shape_of(tuning);
  const Buffer<u64> hits = hits_.slice(0, count);
  const Buffer<u32> begins = room(begins_, count);
  sort(hits);
  u64 workers = std::min(tuning.workers, count);
  launch(kernel("confirm.lk", fmt::format("link<{}>", shape.confirm_group)), window.batch.text,
         window.file_ends, window.first, workers, headers_, data_, class_maps_, hits, begins);

  const bool finds_spans = mode_ == Mode::Spans;
  const u64 row = finds_spans ? 64 * most_words_ : 0;
  if (finds_spans) workers = std::min(workers, most_start_bytes / (2 * row * sizeof(u64)));
  workers = checked_round_up(workers, shape.confirm_group);
  launch(
      kernel("confirm.lk", fmt::format("confirm<{}, {}, {}>", shape.confirm_group, shape.stage, finds_spans)),
      window.batch.text, window.file_ends, window.batch.origin, window.first, window.last, workers,
      static_cast<u32>(mode_), row, headers_, data_, class_maps_, hits, begins, carried_.states,
      carried_.starts, carry_.states, carry_.starts, room(starts_, 2 * row * workers), results_,
      result_starts_, totals_, counts_, recent_);
  list_.read(host_totals_, totals_);
  submit();
}

// A short list is not worth the sort's launches, nor a small job the time to compile them.
void Engine::sort(const Buffer<u64>& keys, const Buffer<u64>& values) {
  if (keys.size() > tuning.most_sorted_on_host)
    return values.empty() ? algorithms_.sort(list_, keys, keys)
                          : algorithms_.sort(list_, keys, values, keys, values);
  if (keys.size() < 2) return;

  std::vector<u64> host_keys = keys.read();
  std::vector<u64> host_values = values.empty() ? host_keys : values.read();
  std::vector<std::pair<u64, u64>> pairs(keys.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i] = {host_keys[i], host_values[i]};
  std::ranges::sort(pairs);
  for (std::size_t i = 0; i < pairs.size(); ++i) std::tie(host_keys[i], host_values[i]) = pairs[i];
  list_.upload(keys, std::move(host_keys));
  if (!values.empty()) list_.upload(values, std::move(host_values));
}

void Engine::read_findings(const Window& window) {
  const auto read = [&](std::vector<u64>& to, const Buffer<u64>& from) {
    to.resize(from.size());
    if (!to.empty()) list_.read(to, from);
  };
  const bool finds_spans = mode_ == Mode::Spans;
  const Buffer<u64> keys = results_.slice(0, host_totals_[result_total]);
  const Buffer<u64> starts = finds_spans ? result_starts_.slice(0, keys.size()) : Buffer<u64>();
  sort(keys, starts);
  findings_.last = window.last;
  read(findings_.keys, keys);
  read(findings_.starts, starts);
  read(findings_.live_starts, finds_spans && window.goes_on ? carry_.starts : Buffer<u64>());
  read(findings_.counts, mode_ == Mode::Counts ? counts_ : Buffer<u64>());
  submit();
}

u64 Engine::try_window(const Window& window) {
  filter(window);
  if (host_totals_[hit_total] != 0 && std::ranges::max(host_totals_) <= capacity_)
    confirm(window, static_cast<u32>(host_totals_[hit_total]));
  const u64 needed = std::ranges::max(host_totals_);
  if (needed <= capacity_) {
    read_findings(window);
    std::swap(carried_, carry_);
  }
  return needed;
}

Engine::Scan::Scan(Engine& engine, Collector& collector) : engine_(engine), collector_(collector) {
  if (engine.is_scanning_) {
    throw Error(codes::misused_stream, "the matcher is in the middle of another scan",
                "finish that stream first, or make a second `Matcher` from the same patterns.");
  }
  engine.begin(collector.mode());
  engine.is_scanning_ = true;
}

// Assertions read one byte before a position.
u32 Engine::Scan::history() const { return std::max(engine_.longest_literal_, collector_.history()); }

void Engine::Scan::run(const Batch& batch) {
  Engine& engine = engine_;
  const Buffer<u32> file_ends = engine.room(engine.file_ends_, batch.file_ends.size());
  if (!file_ends.empty()) engine.list_.upload(file_ends, batch.file_ends);

  for (u32 first = batch.first; first < batch.last;) {
    // The hits of expressions without grams are known in advance, and may take half of the list.
    const u64 most_blocks = engine.capacity_ / (2 * engine.tables.unfiltered.size() + 1) + 1;
    const auto length = static_cast<u32>(
        std::min<u64>({engine.step_, batch.last - first, most_blocks * engine.tuning.block_bytes}));
    const u32 last = first + length;
    const u64 needed = engine.try_window(
        {batch, file_ends, first, last, !std::ranges::binary_search(batch.file_ends, last)});
    if (needed <= engine.capacity_) {
      collector_.take(batch, engine.findings_);
      first = last;
      if (3 * needed <= engine.capacity_)
        engine.step_ = std::min(2 * engine.step_, engine.tuning.window_bytes);
    } else if (length == 1) {
      engine.reserve_lists(needed);
    } else {
      engine.step_ = static_cast<u32>(std::max<u64>(length * engine.capacity_ / needed * 2 / 3, 1));
    }
  }
  engine.submit();  // No upload may outlive the batch.
}

}  // namespace lockstep::match
