#include <fmt/core.h>
#include <lockstep/check.h>
#include <lockstep/device.h>
#include <lockstep/printing.h>

#include <algorithm>
#include <tuple>

#include "backends/reference/backend.h"
#include "conform/checker/elements.h"
#include "conform/checker/order.h"
#include "ir/codes.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace lockstep {
namespace checker {
namespace {

constexpr std::size_t most_findings_of_a_kind = 1000;

/// The accesses of one row that were out of bounds.
struct Overrun {
  Touch first;
  u64 index = 0;
  u64 count = 0;
};

class AccessChecker : public RaceFinder {
 public:
  explicit AccessChecker(const reference::Job& job)
      : RaceFinder(job), job_(job), rows_(job.code.program.data().rows), overruns_(rows_.size()) {}

  void access(const reference::Event& event) override {
    RaceFinder::access(event);
    const u64 length = length_of(job_, rows_.immediates[event.row]);
    const u32 elements = elements_touched(rows_, event.row);
    Overrun& overrun = overruns_[event.row];
    reference::for_each_lane(event.lanes, [&](u32 lane) {
      if (event.indices[lane] + elements <= length || overrun.count++ != 0) return;
      overrun.first = {event.row, event.group, event.first + lane};
      overrun.index = std::max(event.indices[lane], length);
    });
  }

  /// One for each array and line.
  std::vector<Overrun> overruns() const {
    std::vector<Overrun> merged;
    std::map<std::tuple<u64, u32, u32>, std::size_t> by_line;
    for (RowId id = 0; id < rows_.size(); ++id) {
      if (overruns_[id].count == 0) continue;
      const SourcePosition at = rows_.positions[id];
      const auto [entry, is_new] =
          by_line.try_emplace({rows_.immediates[id], at.file, at.line}, merged.size());
      if (is_new) merged.push_back(overruns_[id]);
      if (!is_new) merged[entry->second].count += overruns_[id].count;
    }
    return merged;
  }

 private:
  const reference::Job& job_;
  const Rows& rows_;
  std::vector<Overrun> overruns_;
};

std::string invocation_text(const reference::Job& job, const Finding::Site& site) {
  const auto [x, y, z] = *site.invocation;
  const Extent size = job.code.program.workgroup();
  std::string id = fmt::format("({}, {}, {})", x, y, z);
  if (size.z == 1 && job.groups.z == 1)
    id = size.y == 1 && job.groups.y == 1 ? std::to_string(x) : fmt::format("({}, {})", x, y);
  return "invocation " + id;
}

/// As in "invocation (3, 1) writes".
std::string action(const reference::Job& job, const Touch& touch, const Finding::Site& site) {
  const Op op = job.code.program.row(touch.row).op;
  return fmt::format("{} {}{}", invocation_text(job, site),
                     info(op).group == OpGroup::Atomic ? "atomically " : "",
                     writes_memory(op) ? "writes" : "reads");
}

/// Whether two rows are written alike, as the indices of `a[i + 1] = a[i + 1] * 2` are.
bool are_alike(const Rows& rows, RowId a, RowId b, u32 depth = 6) {
  if (a == b) return true;
  const Row first = rows[a];
  const Row second = rows[b];
  if (depth == 0 || first.op != second.op || first.immediate != second.immediate) return false;
  for (std::size_t i = 0; i < first.operand_count(); ++i) {
    if (!are_alike(rows, first.operands[i], second.operands[i], depth - 1)) return false;
  }
  return true;
}

/// Whether `store` writes back to the element that `load` read, with a value that is computed from it.
bool is_update(const Rows& rows, RowId load, RowId store) {
  if (rows.ops[load] != Op::Load || rows.ops[store] != Op::Store) return false;
  const Row value = rows[rows.operands[1][store]];
  return std::ranges::count(value.operands, load) != 0 &&
         are_alike(rows, rows.operands[0][load], rows.operands[0][store]);
}

/// A barrier cannot part an update from itself, and an atomic load and an atomic store would still lose
/// updates.
std::string race_fix(const ProgramData& program, const Race& race, Type type) {
  const RowId a = race.first.row;
  const RowId b = race.second.row;
  const std::string combine =
      is_float(type) ? "make each update one `accumulate(a[i], v)` or `accumulate_max(a[i], v)`, on a buffer"
                     : "make each update one atomic, such as `atomic_add(a[i], v)` or `atomic_max(a[i], v)`";
  if (a == b || is_update(program.rows, a, b) || is_update(program.rows, b, a))
    return fmt::format("to combine the invocations' values, {}; otherwise let only one write each element.",
                       combine);
  return fmt::format("{} between them; but if several invocations update this element, {}.",
                     race.first.group != race.second.group
                         ? "they are in different workgroups, so put a `grid_barrier()`"
                         : "put a `barrier()`",
                     combine);
}

Finding race_finding(const reference::Job& job, const Race& race) {
  const std::string& array = job.code.program.data().symbol_of(race.first.row).name;
  const Element element = element_at_word(job, job.code.program.row(race.first.row).symbol(), race.index);
  const Finding::Site first = site_of(job, race.first);
  const Finding::Site second = site_of(job, race.second);
  return {
      .kind = Finding::Kind::Race,
      .message = fmt::format("{} {}, and {} it, with no barrier between", action(job, race.second, second),
                             element.name, action(job, race.first, first)),
      .fix = race_fix(job.code.program.data(), race, element.type),
      .site = second,
      .other = first,
      .array = array,
      .index = race.index,
      .count = race.count};
}

Finding bounds_finding(const reference::Job& job, const Overrun& overrun) {
  const SymbolId symbol = job.code.program.row(overrun.first.row).symbol();
  const std::string& array = job.code.program.symbols()[symbol].name;
  const Finding::Site site = site_of(job, overrun.first);
  // A front end marks an access that it skips with a load from this constant index.
  const ProgramData& program = job.code.program.data();
  const bool is_skipped =
      program.constant(program.rows.operands[0][overrun.first.row]) == all_ones(Type::U32);
  return {
      .kind = Finding::Kind::Bounds,
      .message =
          is_skipped
              ? fmt::format("{} has an index outside {}", invocation_text(job, site), in_quotes(array))
              : fmt::format("{} element {} of {}, whose length is {}", action(job, overrun.first, site),
                            overrun.index, in_quotes(array), length_of(job, symbol)),
      .fix = "test the index, unless this is meant: out of bounds, a read gives 0 and nothing is written.",
      .site = site,
      .array = array,
      .index = overrun.index,
      .count = overrun.count};
}

Finding trap_finding(const Error& error) {
  return {.kind = Finding::Kind::Trap,
          .message = error.message(),
          .fix = error.fix(),
          .site = {error.location()}};
}

template <class Item>
void add_findings(CheckReport& report, const reference::Job& job, const std::vector<Item>& items,
                  Finding (*finding_of)(const reference::Job&, const Item&)) {
  const std::size_t shown = std::min(items.size(), most_findings_of_a_kind);
  for (std::size_t i = 0; i < shown; ++i) report.findings.push_back(finding_of(job, items[i]));
  report.omitted += items.size() - shown;
}

bool has_atomics(const Program& program) {
  return std::ranges::any_of(
      op_table(), [&](const OpInfo& op) { return op.group == OpGroup::Atomic && program.uses(op.op); });
}

CheckReport check_launch(const reference::Job& job, u64 seed, bool grid_may_vary) {
  OrderChecker order(job);
  CheckReport report;
  std::optional<Finding> trap;
  std::vector<Overrun> overruns;
  u64 steps = 0;
  {
    AccessChecker accesses(job);  // In a block, so that its memory is free for the copies of the results.
    try {
      steps = reference::interpret(job, {}, &accesses);
    } catch (const Error& error) {
      if (error.code() != codes::trapped.id) throw;
      trap = trap_finding(error);
    }
    add_findings(report, job, accesses.races(), race_finding);
    overruns = accesses.overruns();
  }

  // With neither a race nor an atomic, no invocation can learn anything of the schedule.
  const bool schedule_may_matter = !report.findings.empty() || has_atomics(job.code.program);
  if (trap) {
    report.findings.push_back(*trap);
  } else if (schedule_may_matter || grid_may_vary) {
    order.expect_current_results(steps);
    if (schedule_may_matter) order.try_other_schedules(seed);
    if (grid_may_vary) order.try_other_grids();
    std::ranges::move(order.findings(), std::back_inserter(report.findings));
  }
  add_findings(report, job, overruns, bounds_finding);
  return report;
}

}  // namespace
}  // namespace checker

std::string_view name_of(Finding::Kind kind) {
  constexpr std::array names = {"race", "order", "trap", "bounds"};
  return names[static_cast<std::size_t>(kind)];
}

std::string describe(const Finding& finding) {
  std::string message = finding.message;
  if (finding.count > 1) {
    message += fmt::format(" ({} {} in all)", finding.count,
                           finding.kind == Finding::Kind::Order ? "elements" : "accesses");
  }
  const std::string label =
      fmt::format("{} {}", finding.is_warning() ? "warning" : "error", name_of(finding.kind));
  std::string text = diagnostic(finding.site.location, label, message);
  if (finding.other) text += diagnostic(finding.other->location, "note", "the other access");
  return text + "Fix: " + printable(finding.fix);
}

CheckReport check(const Program& program, std::span<const Argument> arguments, const CheckOptions& options) {
  const bool grid_may_vary =
      program.threads().resident && std::ranges::none_of(arguments, [](const Argument& argument) {
        return std::holds_alternative<Grid>(argument.value());
      });
  CheckReport report;
  const Device device(reference::make_backend(
      {.step_budget = options.step_budget},
      [&](const reference::Job& job) { report = checker::check_launch(job, options.seed, grid_may_vary); }));
  const PrintTo nowhere(nullptr);
  try {
    device.load(program).run(arguments);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Finding) throw;
    // The runtime finds a bad index or a failed assertion in the log, after the launch.
    report.findings.insert(std::ranges::find_if(report.findings, &Finding::is_warning),
                           checker::trap_finding(error));
  }
  return report;
}

}  // namespace lockstep
