// One round finds all values, rewrites the rows and removes dead code. That leaves nothing to do, unless it
// has removed an effect: then a read may see another write, so the round is submitted again.
#include "optimizer/pipeline.h"

#include <fmt/core.h>

#include <algorithm>

#include "optimizer/arrays.h"
#include "optimizer/codes.h"
#include "optimizer/records.h"
#include "optimizer/rule_code.h"
#include "support/stopwatch.h"

namespace lockstep::optimizer {

/// The check of the limits needs no `immediates`, so they are uploaded with the analysis.
struct Pipeline::Columns : resident::Columns {
  u32 rows;
  Buffer<u8> marks, renamed;
  Buffer<u32> limit_flags;
};

/// The comments of the kernels describe what each of these buffers holds.
struct Pipeline::Analysis {
  u32 symbols;
  resident::Arrays arrays;
  resident::Nesting nesting;
  resident::Questions writes, fences;
  resident::Effects effects;
  Buffer<u32> depths, counts, declarations, terms, reach;
  PersistentBfs::Buffers needs;
};

namespace {

using kit::Launch;

template <class Byte>
HostSpan as_bytes(const std::vector<Byte>& column) {
  return {Type::U8, std::as_bytes(std::span(column))};
}

}  // namespace

Schedule schedule_for(const Traits& traits) {
  const kit::DeviceClass device_class = kit::class_of(traits);
  if (device_class == kit::DeviceClass::SoftwareGpu)
    return {.group = 32, .rows_per_group = 2048, .stretch = 512};
  if (device_class == kit::DeviceClass::Gpu) return {.group = 512, .groups = 0};
  return {};
}

Pipeline::Pipeline(const Device& device, const Schedule& schedule)
    : device_(device),
      schedule_(schedule),
      search_(device),
      rules_(device.upload(encode_rules(rule_table()))),
      scratch_(device),
      first_round_(device),
      later_round_(device),
      results_(device) {}

const Kernel& Pipeline::kernel(std::string_view name, std::initializer_list<kit::Generic> generics) {
  return kernels_->get(passes_file, name, generics);
}

// Most of the interpreter's start-up would go into parsing the folds of types that the program does not have.
// Other devices compile one kernel for all programs.
void Pipeline::choose_kernels(const Rows& rows) {
  TypeSet types = every_type;
  if (kit::class_of(device_.traits()) == kit::DeviceClass::Reference) {
    types = folded_types_;
    for (const Type type : rows.types) types.mask |= 1U << (static_cast<u32>(type) % 16);
  }
  if (kernels_ && folded_types_.mask == types.mask) return;
  kit::Library library = kernel_library(types);
  library.transform = schedule_.prepare;
  kernels_ = kit::KernelSet(device_, std::move(library));
  folded_types_ = types;
}

std::optional<Grid> Pipeline::resident_grid() const {
  return schedule_.groups == 0 ? std::nullopt : std::optional(Grid{schedule_.groups});
}

void Pipeline::record_neighbours(CommandList& list, std::initializer_list<kit::Named> arguments) {
  Launch(schedule_.group == 1 ? kernel("walk_neighbours") : kernel("search_neighbours", {schedule_.group}),
         arguments)
      .on(resident_grid())
      .record(list);
}

Pipeline::Columns Pipeline::upload(const ProgramData& program) {
  for (CommandList* list : {&first_round_, &later_round_, &results_}) list->clear();
  next_slot_ = 0;
  choose_kernels(program.rows);
  const Rows& rows = program.rows;
  const u32 n = rows.size();
  if (schedule_.rows_per_group != 0) schedule_.groups = n / schedule_.rows_per_group + 1;
  Columns columns{{take<u8>(n), take<u8>(n), take<u32>(n), take<u32>(n), take<u32>(n)},
                  n,
                  take<u8>(n),
                  take<u8>(n),
                  take<u32>(limit_flags_.size())};
  first_round_.upload(columns.ops, as_bytes(rows.ops)).upload(columns.types, as_bytes(rows.types));
  first_round_.upload(columns.first, rows.operands[0]).upload(columns.second, rows.operands[1]);
  first_round_.upload(columns.third, rows.operands[2])
      .upload(columns.marks, rows.marks)
      .fill(columns.renamed, 0);
  return columns;
}

Pipeline::Analysis Pipeline::allocate_analysis(const ProgramData& program, Columns& columns) {
  const u64 n = program.rows.size();
  const auto symbols = static_cast<u32>(program.symbols.size());
  const auto words = [&](u64 length) { return take<u32>(length); };
  Arrays arrays(program);
  columns.immediates = take<u64>(n);
  Analysis analysis{
      .symbols = symbols,
      .arrays = {.words = words(arrays.words.size()), .bytes = take<u8>(arrays.table_bytes.size())},
      .nesting = {.blocks = words(n), .ends = words(n + 1), .exits = words(n + 1)},
      .writes = {words(n), words(n)},
      .fences = {words(n), words(n)},
      .effects = {words(n), words(n), words(n), words(n)},
      .depths = words(n),
      .counts = words(count_words),
      .declarations = words(symbols),
      .terms = words((n + 1) * term_words),
      .reach = words(n),
      .needs = {.edge_offsets = words(n + 2),
                .edge_targets = words((n + 1) * needs_of_row),
                .frontier_in = words(bitset_words(n + 1)),
                .frontier_out = words(bitset_words(n + 1)),
                .summary = words(search_summary_.size())}};
  first_round_.upload(columns.immediates, program.rows.immediates)
      .upload(analysis.depths, program.rows.depths);
  first_round_.upload(analysis.arrays.bytes, std::move(arrays.table_bytes));
  first_round_.upload(analysis.arrays.words, std::move(arrays.words)).fill(analysis.counts, 0);
  return analysis;
}

void Pipeline::record_blocks(const Columns& columns, const Analysis& analysis) {
  // The questions about effects come later, so their buffers are free.
  const resident::Questions& questions = analysis.writes;
  const Buffer<u32>& openers = analysis.effects.writes_before;
  const Buffer<u32> none;
  Launch(kernel("ask_for_blocks"),
         {{"ops", columns.ops}, {"depths", analysis.depths}, {"questions", questions}})
      .record(first_round_);
  record_neighbours(first_round_, {{"markers", questions.markers},
                                   {"queries", questions.queries},
                                   {"reach", none},
                                   {"keys", columns.rows},
                                   {"before", openers},
                                   {"after", none}});
  Launch(kernel("link_blocks"), {{"ops", columns.ops},
                                 {"openers", openers},
                                 {"blocks", analysis.nesting.blocks},
                                 {"ends", analysis.nesting.ends}})
      .record(first_round_);
}

void Pipeline::record_effects(CommandList& list, const Columns& columns, const Analysis& analysis) {
  Launch(kernel("ask_for_effects"), {{"ops", columns.ops},
                                     {"immediates", columns.immediates},
                                     {"blocks", analysis.nesting.blocks},
                                     {"symbols", analysis.symbols},
                                     {"writes", analysis.writes},
                                     {"fences", analysis.fences},
                                     {"exits", analysis.nesting.exits},
                                     {"declarations", analysis.declarations}})
      .record(list);
  const auto record_answers = [&](const resident::Questions& questions, u32 keys, const Buffer<u32>& before,
                                  const Buffer<u32>& after) {
    record_neighbours(list, {{"markers", questions.markers},
                             {"queries", questions.queries},
                             {"reach", Buffer<u32>()},
                             {"keys", keys},
                             {"before", before},
                             {"after", after}});
  };
  const resident::Effects& effects = analysis.effects;
  record_answers(analysis.writes, analysis.symbols, effects.writes_before, effects.writes_after);
  record_answers(analysis.fences, fence::Count, effects.fences_before, effects.fences_after);
}

void Pipeline::record_values(CommandList& list, const Columns& columns, const Analysis& analysis,
                             Passes passes) {
  // The queries about effects have been answered, so their buffers are free.
  const Buffer<u32>& numbers = analysis.writes.markers;
  const Buffer<u32>& earlier = analysis.writes.queries;
  const resident::Pace pace{.hash_mask = schedule_.hash_mask,
                            .least_progress = schedule_.least_progress,
                            .stretch = schedule_.stretch};
  const resident::Analyzed program{columns, analysis.arrays, analysis.nesting, analysis.effects};
  const resident::Values values{.terms = analysis.terms, .reach = analysis.reach, .numbers = numbers};
  Launch(
      kernel("find_values", {schedule_.group}),
      {{"passes", passes.mask}, {"pace", pace}, {"rules", rules_}, {"program", program}, {"values", values}})
      .on(resident_grid())
      .record(list);
  record_neighbours(list, {{"markers", numbers},
                           {"queries", numbers},
                           {"reach", analysis.reach},
                           {"keys", columns.rows},
                           {"before", earlier},
                           {"after", Buffer<u32>()}});
  Launch(kernel("rewrite"), {{"passes", passes.mask},
                             {"terms", analysis.terms},
                             {"earlier", earlier},
                             {"reach", analysis.reach},
                             {"columns", columns},
                             {"blocks", analysis.nesting.blocks},
                             {"renamed", columns.renamed},
                             {"counts", analysis.counts}})
      .record(list);
}

void Pipeline::record_round(CommandList& list, const Columns& columns, const Analysis& analysis,
                            Passes passes) {
  record_effects(list, columns, analysis);
  record_values(list, columns, analysis, passes);
  if (passes.contains(Pass::Dead)) record_dead(list, columns, analysis);
  if (passes.contains(Pass::Limits)) record_limits(list, columns);
  list.read(counts_, analysis.counts);
}

void Pipeline::record_dead(CommandList& list, const Columns& columns, const Analysis& analysis) {
  const PersistentBfs::Buffers& needs = analysis.needs;
  Launch(kernel("list_needs"), {{"columns", columns},
                                {"nesting", analysis.nesting},
                                {"effects", analysis.effects},
                                {"terms", analysis.terms},
                                {"declarations", analysis.declarations},
                                {"offsets", needs.edge_offsets},
                                {"needs", needs.edge_targets},
                                {"roots", needs.frontier_in}})
      .record(list);
  search_.record(list, needs, 0, schedule_.most_hops);
  Launch(kernel("sweep"), {{"reached", needs.frontier_out},
                           {"blocks", analysis.nesting.blocks},
                           {"ops", columns.ops},
                           {"counts", analysis.counts}})
      .record(list);
  list.read(search_summary_, needs.summary);
}

void Pipeline::record_limits(CommandList& list, const Columns& columns) {
  Launch(kernel("check_limits", {schedule_.group}), {{"columns", columns},
                                                     {"marks", columns.marks},
                                                     {"renamed", columns.renamed},
                                                     {"flags", columns.limit_flags}})
      .on(resident_grid())
      .record(list);
  list.read(limit_flags_, columns.limit_flags);
}

// The search's kernel takes a third of a cold start, so another thread loads it meanwhile.
std::future<void> Pipeline::load_search(const Analysis& analysis) {
  if (std::exchange(has_loaded_search_, true) || device_.options().threads == 1) return {};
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
  if (passes.contains(Pass::Limits) &&
      (limit_flags_[exceeded::Depth] != 0 || limit_flags_[exceeded::Statements] != 0))
    refuse_results("they exceed a limit that the program kept");
}

const Edits& Pipeline::run(const ProgramData& program, Passes passes, OptimizerStats& stats,
                           u32 most_rounds) {
  Stopwatch watch;
  Columns columns = upload(program);
  const Analysis analysis = allocate_analysis(program, columns);
  // NOLINTNEXTLINE(bugprone-unused-local-non-trivial-variable): its destructor waits for the other thread.
  const std::future<void> loading = passes.contains(Pass::Dead) ? load_search(analysis) : std::future<void>();
  record_blocks(columns, analysis);
  record_round(first_round_, columns, analysis, passes);
  edits_.resize(columns.rows);
  results_.read(edits_.ops, columns.ops).read(edits_.renamed, columns.renamed);
  results_.read(edits_.operands[0], columns.first).read(edits_.operands[1], columns.second);
  results_.read(edits_.operands[2], columns.third).read(edits_.immediates, columns.immediates);
  stats.load_seconds += watch.lap();

  // Without value numbering, equal values stay separate rows. Removing any row can then change the canonical
  // order of some operands, which needs another round.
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
  return {limit_flags_[exceeded::Depth] != 0, limit_flags_[exceeded::Statements] != 0};
}

}  // namespace lockstep::optimizer
