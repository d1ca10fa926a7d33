#include "library/match/engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <future>
#include <utility>

#include "library/match/codes.h"
#include "runtime/codes.h"
#include "runtime/side_transfers.h"
#include "runtime/software_gpu.h"
#include "runtime/state.h"
#include "text/embedded_program.h"

namespace lockstep::match {
namespace {

constexpr u32 positions_of_a_mark = 4;
constexpr u32 recent_occurrences = 1 << 14;
constexpr u64 most_start_bytes = u64{32} << 20;
// The first window is short, and shows how long the next can be without overflowing its lists.
constexpr u32 first_step = 32 << 20;
constexpr u64 most_growth = 16;

// The engine keeps the set, so a device that can use its tables where they are needs no second copy.
template <Element T>
Buffer<T> resident_table(const Device& device, const std::vector<T>& table) {
  if (table.empty() || !runtime::shares_host_memory(device)) return device.upload(table);
  return Buffer<T>(device.wrap(type_of<T>, reinterpret_cast<u64>(table.data()), table.size()));
}

}  // namespace

Tuning::Tuning(const Traits& traits, parallel::Schedule schedule)
    : is_for_gpu(schedule == parallel::Schedule::ForDevice ? traits.kind == DeviceKind::Gpu
                                                           : schedule == parallel::Schedule::Gpu),
      window_bytes(is_for_gpu ? 512 << 20 : std::min(8 * traits.compute_units, 256U) << 20),
      batch_bytes(32 << 20),
      capacity(is_for_gpu ? 1 << 22 : 1 << 21),
      mark_rounds(is_for_gpu ? 64 : 512),
      searchers(traits.compute_units * (is_for_gpu ? 6 : 4)),
      block_bytes(is_for_gpu ? 512 : 4096),
      workers(traits.compute_units * (is_for_gpu ? 512 : 16)),
      probe_every(is_for_gpu ? 1 : 16),
      lanes(traits.compute_units * (is_for_gpu ? 512 : 1)),
      shortest_segment(is_for_gpu ? 512 : 16 << 10),
      most_sweep_bytes(most_start_bytes) {
  if (runtime::is_software_gpu(traits)) {
    // Its buffers are short, and so may its loops be.
    batch_bytes /= 4;
    searchers = ~u32{0};
  } else if (traits.kind == DeviceKind::Gpu) {
    most_sweep_bytes = std::clamp(traits.memory_bytes / 32, most_start_bytes, u64{1} << 30);
  }
}

u32 Batch::file_at(u32 position) const {
  return static_cast<u32>(std::ranges::upper_bound(file_ends, position) - file_ends.begin());
}

Engine::Engine(const Device& owner, const PatternSet& set, Tuning sizes)
    : device(owner),
      patterns(set),
      tables(*set.tables_),
      tuning(std::move(sizes)),
      pool(runtime::Access::state(owner)->options.threads),
      // On a CPU, `mark` is one vector wide, and the rest is scalar code.
      shape_(tuning.is_for_gpu ? Shape{256, 32, 9} : Shape{32, 1, 128}),
      algorithms_(owner, tuning.is_for_gpu ? parallel::Schedule::Gpu : parallel::Schedule::Cpu),
      list_(owner),
      tier_masks_(resident_table(owner, tables.tier_masks)),
      entries_(resident_table(owner, tables.entries)),
      data_(resident_table(owner, tables.data)),
      filter_(resident_table(owner, tables.filter)),
      buckets_(resident_table(owner, tables.buckets)),
      headers_(resident_table(owner, tables.headers)),
      unfiltered_(resident_table(owner, tables.unfiltered)),
      class_maps_(resident_table(owner, tables.class_maps)),
      is_swept_(owner.allocate<u32>(tables.regexes())),
      totals_(owner.allocate<u64>(sizeof(Totals) / sizeof(u64))),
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

// The filter fills all the shared memory that a kernel may have. A device that needs some for its subgroups
// may have no more, and then reads the filter where it is.
const Kernel& Engine::search_kernel() {
  try {
    return kernel("filter.lk", fmt::format("search<{}, {}, {}, {}>", shape_.search_group, !tuning.is_for_gpu,
                                           shape_.stage, copies_filter_));
  } catch (const Error& error) {
    if (!copies_filter_ || error.code() != codes::unsupported_by_device.id) throw;
  }
  copies_filter_ = false;
  return search_kernel();
}

void Engine::launch(const Kernel& kernel, std::span<const Argument> arguments) {
  if (tuning.before_launch) {
    submit();
    tuning.before_launch(kernel, arguments);
  }
  list_.launch(kernel, arguments);
}

void Engine::submit() {
  if (list_.size() != 0) list_.submit();
  list_.clear();
}

bool Engine::has_own_memory() const { return !runtime::shares_host_memory(device); }

Buffer<u8> Engine::resident(std::string_view bytes, u64 number) {
  if (!has_own_memory())
    return Buffer<u8>(device.wrap(Type::U8, reinterpret_cast<u64>(bytes.data()), bytes.size()));
  Buffer<u8> text = room(texts_[number % 2], bytes.size());
  runtime::write_beside(text, HostSpan(Type::U8, std::as_bytes(std::span(bytes))));
  return text;
}

void Engine::rebase(const Buffer<u64>& keys, u64 origin, const Buffer<u64>& to) {
  launch(kernel("order.lk", "rebase"), keys, origin << pattern_bits, to);
}

void Engine::begin(Mode mode) {
  mode_ = mode;
  step_ = std::min(tuning.window_bytes, first_step);
  windows_ = 0;
  list_.clear();
  // A span takes twice the memory of an end.
  capacity_ = mode == Mode::Spans ? ceil_divide(tuning.capacity, 2) : tuning.capacity;
  for (Carry* carry : {&carried_, &carry_}) {
    carry->states = room(carry->states, tables.carry_words());
    if (mode == Mode::Spans) carry->starts = room(carry->starts, u64{64} * tables.carry_words());
  }
  list_.fill(carried_.states, 0);
  forget_long_chains();
}

Engine::Totals Engine::read_totals() {
  std::array<u64, sizeof(Totals) / sizeof(u64)> totals{};
  list_.read(totals, totals_);
  submit();
  return std::bit_cast<Totals>(totals);
}

Engine::Totals Engine::filter(const Window& window) {
  Output& to = output();
  const bool has_regexes = tables.regexes() != 0;
  hits_ = room(hits_, has_regexes ? capacity_ : 0);
  if (mode_ != Mode::Counts) to.keys = room(to.keys, capacity_);
  if (mode_ == Mode::Spans && has_regexes) to.starts = room(to.starts, capacity_);
  list_.fill(totals_, 0);
  if (mode_ == Mode::Counts) list_.fill(counts_, 0);
  if (mode_ == Mode::Occurrences) list_.fill(recent_, 0);

  if (!tables.entries.empty()) {
    const u32 from = window.first - std::min(window.first, longest_literal_ - 1);
    const u64 marks_of_a_chunk = u64{tuning.mark_rounds} * shape_.search_group;
    const u64 chunks = ceil_divide(window.last - from, positions_of_a_mark * marks_of_a_chunk);
    const u64 groups = std::min<u64>(chunks, tuning.searchers);
    const Buffer<u32> taken = room(taken_, 1 + groups);
    list_.fill(taken.slice(0, 1), 0);
    // A workgroup that is quick may take twice its share.
    launch(search_kernel(), window.batch.text, window.file_ends, from, window.first, window.last,
           2 * chunks / groups, tuning.mark_rounds, static_cast<u32>(mode_), tables.fold, tables.is_paired(),
           tier_masks_, filter_, buckets_, entries_, data_, class_maps_, is_swept_,
           room(marks_, groups * marks_of_a_chunk), hits_, to.keys, totals_, counts_, recent_, taken);
  }
  if (has_regexes) {
    launch(kernel("confirm.lk", "seed"), window.first, window.last, tuning.block_bytes,
           ceil_divide(window.length(), tuning.block_bytes), window.goes_on, headers_, unfiltered_, is_swept_,
           carried_.states, hits_, totals_);
    list_.fill(carry_.states, 0);
  }
  return read_totals();
}

void Engine::confirm(const Window& window, u32 count) {
  const Buffer<u64> hits = hits_.slice(0, count);
  const Buffer<u32> begins = room(begins_, count);
  const u32 longest = longest_chain(window);
  sort(hits);
  u64 workers = std::min(tuning.workers, count);
  launch(kernel("confirm.lk", fmt::format("link<{}>", shape_.confirm_group)), window.batch.text,
         window.file_ends, window.first, workers, longest, tuning.probe_every, headers_, data_, class_maps_,
         hits, begins, is_swept_, totals_);

  const bool finds_spans = mode_ == Mode::Spans;
  const u64 row = finds_spans ? 64 * most_words_ : 0;
  if (finds_spans) workers = std::min(workers, most_start_bytes / (2 * row * sizeof(u64)));
  workers = checked_round_up(workers, shape_.confirm_group);
  launch(kernel("confirm.lk",
                fmt::format("confirm<{}, {}, {}>", shape_.confirm_group, shape_.stage, finds_spans)),
         window.batch.text, window.file_ends, window.batch.origin, window.first, window.last, workers,
         longest, static_cast<u32>(mode_), row, headers_, data_, class_maps_, hits, begins, carried_.states,
         carried_.starts, carry_.states, carry_.starts, room(starts_, 2 * row * workers), is_swept_,
         output().keys, output().starts, totals_, counts_, recent_);
}

void Engine::order_findings(const Window& window, u64 count) {
  const bool has_starts = mode_ == Mode::Spans && tables.regexes() != 0;
  Findings& findings = output().findings;
  findings.first = window.first;
  findings.last = window.last;
  findings.resident_keys = output().keys.slice(0, count);
  findings.resident_starts = output().starts.slice(0, has_starts ? count : 0);
  const bool by_file = mode_ == Mode::Occurrences;
  sort_results(findings.resident_keys, findings.resident_starts,
               by_file ? window.batch.file_at(window.first) : window.first,
               by_file ? window.batch.file_at(window.last) : window.last);
  findings.counts.resize(mode_ == Mode::Counts ? counts_.size() : 0);
  if (!findings.counts.empty()) list_.read(findings.counts, counts_);
  submit();
  findings.live_starts.clear();
  if (has_starts && window.goes_on) read_live_starts(findings.live_starts);
}

// Few states live at any one place, so of the starts only the blocks that hold theirs are read.
void Engine::read_live_starts(std::vector<LiveStart>& live) {
  constexpr u64 block_words = 512;
  const std::vector<u64> states = carry_.states.read();
  std::vector<u64> starts;
  u64 first_word = 0;  // Of `starts`.
  for (u32 regex = 0; regex < tables.regexes(); ++regex) {
    const u64 begin = tables.header(regex, field::Carry);
    for (u64 word = begin; word < begin + tables.header(regex, field::Words); ++word) {
      if (states[word] != 0 && 64 * (word - first_word) >= starts.size()) {
        first_word = word;
        starts = carry_.starts.slice(64 * word, 64 * std::min(block_words, states.size() - word)).read();
      }
      // A state without successors has given its result, and nothing has to wait for it.
      const u64* masks =
          &tables.data[tables.header(regex, field::Record) + masks_in_record + 3 * (word - begin)];
      for (u64 pending = states[word] & (masks[0] | masks[1] | masks[2]); pending != 0;
           pending &= pending - 1) {
        live.push_back({tables.header(regex, field::Pattern),
                        starts[64 * (word - first_word) + std::countr_zero(pending)] - 1});
      }
    }
  }
}

void Engine::bring_to_host(Output& output) const {
  Findings& findings = output.findings;
  const u64 bytes = findings.resident_keys.size_bytes() + findings.resident_starts.size_bytes();
  if (has_own_memory() && output.host.bytes().size() < bytes) {
    output.host = {};
    output.host = HostBlock(std::bit_ceil(bytes));
  }
  auto* free = reinterpret_cast<u64*>(output.host.bytes().data());
  const auto bring = [&](const Buffer<u64>& from) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): such a device's addresses are the host's.
    if (!has_own_memory()) return std::span(reinterpret_cast<u64*>(from.address()), from.size());
    const std::span to(std::exchange(free, free + from.size()), from.size());
    if (!to.empty()) runtime::read_beside(to, from);
    return to;
  };
  findings.keys = bring(findings.resident_keys);
  findings.starts = bring(findings.resident_starts);
}

Engine::Window Engine::next_window(const Batch& batch, const Buffer<u32>& file_ends, u32 first) const {
  // The hits of expressions without grams are known in advance, and may take half of the list.
  const u64 most_blocks = capacity_ / (2 * tables.unfiltered.size() + 1) + 1;
  const u32 last =
      first + static_cast<u32>(std::min<u64>({step_, batch.last - first, most_blocks * tuning.block_bytes}));
  return {batch, file_ends, first, last, !std::ranges::binary_search(batch.file_ends, last)};
}

// Aims at lists that are two thirds full.
void Engine::plan_step(const Window& window, u64 needed) {
  const u64 length = window.length();
  if (needed > capacity_ && length == 1) capacity_ = needed;
  if (needed <= capacity_ && length < step_) return;
  const u64 fitting = std::max<u64>(length * capacity_ / (needed + 1) * 2 / 3, 1);
  step_ = static_cast<u32>(std::min({fitting, most_growth * length, u64{tuning.window_bytes}}));
}

bool Engine::try_window(const Window& window) {
  Totals totals = filter(window);
  if (totals.needed() <= capacity_ && (totals.hits != 0 || !swept_.empty())) {
    if (totals.hits != 0) confirm(window, static_cast<u32>(totals.hits));
    sweep(window);
    totals = read_totals();
  }
  if (totals.long_chains != 0) {
    note_long_chains();
    return false;
  }
  const bool fits = totals.needed() <= capacity_;
  plan_step(window, totals.needed());
  if (!fits) return false;
  order_findings(window, totals.results);
  std::swap(carried_, carry_);
  if (++windows_ == swept_until_) forget_long_chains();
  return true;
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

// A stream that was flushed learns only later that its file ended there. No state outlives a file.
void Engine::Scan::end_carried_file(const Batch& batch) {
  engine_.list_.fill(engine_.carried_.states, 0);
  Findings nothing{.first = batch.first, .last = batch.first};
  collector_.take(batch, nothing);
  is_inside_file_ = false;
}

void Engine::Scan::run(const Batch& batch) {
  if (is_inside_file_ && std::ranges::binary_search(batch.file_ends, batch.first)) end_carried_file(batch);
  if (batch.first == batch.last) return;
  Engine& engine = engine_;
  const Buffer<u32> file_ends = engine.room(engine.file_ends_, batch.file_ends.size());
  if (!file_ends.empty()) engine.list_.upload(file_ends, batch.file_ends);

  // While the device works on a window, the one before is brought to the host, and the one before that is
  // taken.
  std::array<std::shared_future<void>, 2> taken;
  for (u32 first = batch.first; first < batch.last;) {
    std::shared_future<void>& own = taken[engine.windows_ % 2];
    const std::shared_future<void>& other = taken[(engine.windows_ + 1) % 2];
    if (own.valid()) std::exchange(own, {}).get();
    const Window window = engine.next_window(batch, file_ends, first);
    Output* output = &engine.output();
    if (!engine.try_window(window)) continue;
    first = window.last;
    is_inside_file_ = window.goes_on;

    auto take = [this, &batch, output, before = other]() mutable {
      const std::shared_future<void> earlier = std::exchange(before, {});
      if (collector_.works_on_host()) engine_.bring_to_host(*output);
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
  engine.submit();  // No upload may outlive the batch.
}

}  // namespace lockstep::match
