// One round finds all values, rewrites the rows and removes dead code. That leaves nothing to do, unless it
// has removed an effect: then a read may see another write, so the round is submitted again.
#include "optimizer/pipeline.h"

#include <fmt/core.h>

#include <algorithm>

#include "optimizer/arrays.h"
#include "optimizer/codes.h"
#include "optimizer/rule_code.h"
#include "runtime/software_gpu.h"
#include "runtime/state.h"
#include "support/stopwatch.h"

namespace lockstep::optimizer {

struct Pipeline::Columns {
  u32 rows;
  Buffer<u8> ops, types, marks, renamed;
  Buffer<u32> first, second, third, limit_flags;
};

/// The kernels say what each of these holds.
struct Pipeline::Analysis {
  struct Neighbours {
    Buffer<u32> markers, queries, before, after;
  };

  u32 symbols;
  Buffer<u64> immediates;
  Buffer<u8> table_bytes;
  Buffer<u32> depths, arrays, counts;
  Buffer<u32> blocks, ends, exits, declarations;
  Neighbours writes, fences;
  Buffer<u32> terms, reach;
  PersistentBfs::Buffers needs;
};

namespace {

constexpr u64 term_words = 8;
constexpr u64 needs_of_row = 5;
constexpr u32 fence_keys = 2;

template <class Byte>
HostSpan as_bytes(const std::vector<Byte>& column) {
  return {Type::U8, std::as_bytes(std::span(column))};
}

}  // namespace

Schedule schedule_for(const Traits& traits) {
  if (runtime::is_software_gpu(traits)) return {.group = 32, .rows_per_group = 2048, .stretch = 512};
  if (traits.kind == DeviceKind::Gpu) return {.group = 512, .groups = 0};
  return {};
}

Pipeline::Pipeline(const Device& device, const Schedule& schedule)
    : device_(device),
      schedule_(schedule),
      search_(device),
      rules_(device.upload(encode_rules(rule_table()))),
      first_round_(device),
      later_round_(device),
      results_(device) {}

template <Element T>
Buffer<T> Pipeline::take(u64 length) {
  if (taken_ == scratch_.size()) scratch_.emplace_back();
  AnyBuffer& kept = scratch_[taken_++];
  if (length == 0) return {};
  if (kept.size() < length) {
    kept = {};
    kept = device_.allocate<T>(length);
  }
  return Buffer<T>(kept.slice(0, length));
}

const Kernel& Pipeline::kernel(Step step) {
  std::optional<Kernel>& kernel = kernels_[static_cast<std::size_t>(step)];
  if (!kernel) {
    const Program program = source_->program(step, schedule_.group);
    kernel = device_.load(schedule_.prepare != nullptr ? schedule_.prepare(program) : program);
  }
  return *kernel;
}

// Most of the interpreter's start-up would go into parsing the folds of types that the program does not have.
// Other devices compile one kernel for all programs.
void Pipeline::read_source(const Rows& rows) {
  TypeSet types = every_type;
  if (device_.traits().kind == DeviceKind::Reference) {
    types = source_ ? source_->types() : TypeSet{};
    for (const Type type : rows.types) types.mask |= 1U << (static_cast<u32>(type) % 16);
  }
  if (source_ && source_->types().mask == types.mask) return;
  source_.emplace(types);
  kernels_[static_cast<std::size_t>(Step::Values)].reset();
}

void Pipeline::launch_resident(CommandList& list, Step step, std::vector<Argument> arguments) {
  if (schedule_.groups != 0) arguments.emplace_back(Grid{schedule_.groups});
  list.launch(kernel(step), arguments);
}

Pipeline::Columns Pipeline::upload(const ProgramData& program) {
  for (CommandList* list : {&first_round_, &later_round_, &results_}) list->clear();
  taken_ = 0;
  read_source(program.rows);
  const Rows& rows = program.rows;
  const u32 n = rows.size();
  if (schedule_.rows_per_group != 0) schedule_.groups = n / schedule_.rows_per_group + 1;
  const Columns columns{n,
                        take<u8>(n),
                        take<u8>(n),
                        take<u8>(n),
                        take<u8>(n),
                        take<u32>(n),
                        take<u32>(n),
                        take<u32>(n),
                        take<u32>(limit_flags_.size())};
  first_round_.upload(columns.ops, as_bytes(rows.ops)).upload(columns.types, as_bytes(rows.types));
  first_round_.upload(columns.first, rows.operands[0]).upload(columns.second, rows.operands[1]);
  first_round_.upload(columns.third, rows.operands[2])
      .upload(columns.marks, rows.marks)
      .fill(columns.renamed, 0);
  return columns;
}

Pipeline::Analysis Pipeline::allocate_analysis(const ProgramData& program) {
  const u64 n = program.rows.size();
  const auto symbols = static_cast<u32>(program.symbols.size());
  const auto words = [&](u64 length) { return take<u32>(length); };
  Arrays arrays(program);
  Analysis analysis{.symbols = symbols,
                    .immediates = take<u64>(n),
                    .table_bytes = take<u8>(arrays.table_bytes.size()),
                    .depths = words(n),
                    .arrays = words(arrays.words.size()),
                    .counts = words(count_words),
                    .blocks = words(n),
                    .ends = words(n + 1),
                    .exits = words(n + 1),
                    .declarations = words(symbols),
                    .writes = {words(n), words(n), words(n), words(n)},
                    .fences = {words(n), words(n), words(n), words(n)},
                    .terms = words((n + 1) * term_words),
                    .reach = words(n),
                    .needs = {.edge_offsets = words(n + 2),
                              .edge_targets = words((n + 1) * needs_of_row),
                              .frontier_in = words(bitset_words(n + 1)),
                              .frontier_out = words(bitset_words(n + 1)),
                              .summary = words(search_summary_.size())}};
  first_round_.upload(analysis.immediates, program.rows.immediates)
      .upload(analysis.depths, program.rows.depths);
  first_round_.upload(analysis.table_bytes, std::move(arrays.table_bytes));
  first_round_.upload(analysis.arrays, std::move(arrays.words)).fill(analysis.counts, 0);
  return analysis;
}

void Pipeline::record_blocks(const Columns& columns, const Analysis& analysis) {
  const auto& [markers, queries, openers, unused] = analysis.writes;
  const Buffer<u32> none;
  first_round_.launch(kernel(Step::AskForBlocks), columns.ops, analysis.depths, markers, queries);
  launch_resident(first_round_, Step::Neighbours, {markers, queries, none, columns.rows, openers, none});
  first_round_.launch(kernel(Step::LinkBlocks), columns.ops, openers, analysis.blocks, analysis.ends);
}

void Pipeline::record_round(CommandList& list, const Columns& columns, const Analysis& analysis,
                            Passes passes) {
  const auto& [rows, ops, types, marks, renamed, first, second, third, limit_flags] = columns;
  const Analysis::Neighbours& writes = analysis.writes;
  const Analysis::Neighbours& fences = analysis.fences;
  const Buffer<u32> none;

  list.launch(kernel(Step::AskForEffects), ops, analysis.immediates, analysis.blocks, analysis.symbols,
              writes.markers, writes.queries, fences.markers, fences.queries, analysis.exits,
              analysis.declarations);
  launch_resident(list, Step::Neighbours,
                  {writes.markers, writes.queries, none, analysis.symbols, writes.before, writes.after});
  launch_resident(list, Step::Neighbours,
                  {fences.markers, fences.queries, none, fence_keys, fences.before, fences.after});

  // The questions are answered, so their buffers are free.
  const Buffer<u32>& numbers = writes.markers;
  const Buffer<u32>& earlier = writes.queries;
  const Buffer<f16> table_halves = analysis.table_bytes.reinterpret<f16>();
  // clang-format off
  launch_resident(list, Step::Values,
                  {passes.mask, schedule_.hash_mask, schedule_.least_progress, schedule_.stretch, rules_,
                   ops, types, first, second, third, analysis.immediates,
                   analysis.arrays, analysis.table_bytes, table_halves,
                   analysis.blocks, analysis.ends, analysis.exits,
                   writes.before, writes.after, fences.before, fences.after,
                   analysis.terms, analysis.reach, numbers});
  // clang-format on
  launch_resident(list, Step::Neighbours, {numbers, numbers, analysis.reach, rows, earlier, none});
  list.launch(kernel(Step::Rewrite), passes.mask, analysis.terms, earlier, analysis.reach, ops, first, second,
              third, analysis.immediates, analysis.blocks, renamed, analysis.counts);

  if (passes.contains(Pass::Dead)) record_dead(list, columns, analysis);
  if (passes.contains(Pass::Limits)) record_limits(list, columns);
  list.read(counts_, analysis.counts);
}

void Pipeline::record_dead(CommandList& list, const Columns& columns, const Analysis& analysis) {
  const PersistentBfs::Buffers& needs = analysis.needs;
  list.launch(kernel(Step::Needs), columns.ops, columns.first, columns.second, columns.third,
              analysis.immediates, analysis.blocks, analysis.terms, analysis.exits, analysis.declarations,
              analysis.writes.before, analysis.writes.after, analysis.fences.after, needs.edge_offsets,
              needs.edge_targets, needs.frontier_in);
  search_.record(list, needs, 0, schedule_.most_hops);
  list.launch(kernel(Step::Sweep), needs.frontier_out, analysis.blocks, columns.ops, analysis.counts);
  list.read(search_summary_, needs.summary);
}

void Pipeline::record_limits(CommandList& list, const Columns& columns) {
  launch_resident(list, Step::Limits,
                  {columns.ops, columns.types, columns.first, columns.second, columns.third, columns.marks,
                   columns.renamed, columns.limit_flags});
  list.read(limit_flags_, columns.limit_flags);
}

// The search's kernel takes a third of a cold start, so another thread loads it meanwhile.
std::future<void> Pipeline::load_search(const Analysis& analysis) {
  if (std::exchange(has_loaded_search_, true) || runtime::Access::state(device_)->options.threads == 1)
    return {};
  return std::async([&] {
    CommandList unused(device_);
    search_.record(unused, analysis.needs, 0, 0);
  });
}

void Pipeline::check_round(Passes passes) const {
  const auto [reached, hops, changed, converged] = search_summary_;
  if (passes.contains(Pass::Dead) && converged == 0) {
    throw Error(codes::unconverged_search,
                fmt::format("the search for live code had not converged after {} steps", hops),
                "check the device that ran the passes with `lockstep conform`, or use `--no-optimize`.");
  }
  if (passes.contains(Pass::Limits) && (limit_flags_[0] != 0 || limit_flags_[1] != 0))
    refuse_results("they exceed a limit that the program kept");
}

const Edits& Pipeline::run(const ProgramData& program, Passes passes, OptimizerStats& stats,
                           u32 most_rounds) {
  Stopwatch watch;
  const Columns columns = upload(program);
  const Analysis analysis = allocate_analysis(program);
  // NOLINTNEXTLINE(bugprone-unused-local-non-trivial-variable): its destructor waits for the other thread.
  const std::future<void> loading = passes.contains(Pass::Dead) ? load_search(analysis) : std::future<void>();
  record_blocks(columns, analysis);
  record_round(first_round_, columns, analysis, passes);
  edits_.resize(columns.rows);
  results_.read(edits_.ops, columns.ops).read(edits_.renamed, columns.renamed);
  results_.read(edits_.operands[0], columns.first).read(edits_.operands[1], columns.second);
  results_.read(edits_.operands[2], columns.third).read(edits_.immediates, analysis.immediates);
  stats.load_seconds += watch.lap();

  // Without numbering, equal values stay apart, and the removal of one can change the order of another's
  // users.
  const u32 enabling = passes.contains(Pass::Number) ? removed_effects_count : removed_rows_count;
  u32 removed = 0;
  do {
    if (stats.rounds == 1) record_round(later_round_, columns, analysis, passes);
    (stats.rounds++ == 0 ? first_round_ : later_round_).submit();
    check_round(passes);
  } while (std::exchange(removed, counts_[enabling]) < counts_[enabling] && stats.rounds < most_rounds);
  results_.submit();

  const auto gone = static_cast<u64>(std::ranges::count(edits_.ops, removed_op));
  if (gone != counts_[removed_rows_count])
    refuse_results(fmt::format("{} rows are gone, but {} were removed", gone, counts_[removed_rows_count]));
  std::copy_n(counts_.begin(), stats.changes.size(), stats.changes.begin());
  stats.device_seconds += watch.lap();
  return edits_;
}

LimitFlags Pipeline::check_limits(const ProgramData& program, OptimizerStats& stats) {
  Stopwatch watch;
  record_limits(first_round_, upload(program));
  stats.load_seconds += watch.lap();
  first_round_.submit();
  stats.rounds = 1;
  stats.device_seconds += watch.lap();
  return {limit_flags_[0] != 0, limit_flags_[1] != 0};
}

}  // namespace lockstep::optimizer
