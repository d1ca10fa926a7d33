#include "lower/regions.h"

#include <algorithm>

#include "ir/ssa.h"
#include "lower/cuts.h"
#include "lower/predicate.h"
#include "lower/region_writer.h"
#include "lower/workgroups.h"

namespace lockstep::lower {
namespace {

constexpr u32 most_recomputed_rows = 16;
constexpr u32 no_region = ~u32{0};

class RegionCutter {
 public:
  explicit RegionCutter(const Ssa& program)
      : program_(program),
        rows_(program.rows),
        structure_(rows_),
        shapes_(shapes_in_workgroup(program)),
        is_cut_(choose_cuts(program, structure_, shapes_)),
        returns_(rows_.size(), [&](RowId id) { return rows_.ops[id] == Op::Return && makes_wait(id); }),
        waits_(rows_.size(), [&](RowId id) { return makes_wait(id); }),
        waits_until_next_pass_(rows_.size()),
        result_{Skeleton(program.without_rows()), {}},
        skeleton_(result_.skeleton) {
    for (RowId id = 0; id < rows_.size(); ++id) {
      if (rows_.ops[id] == Op::Continue && makes_wait(id))
        waits_until_next_pass_[structure_.loop_around(id)] = true;
    }
  }

  Regions<Ssa> run() {
    find_homes();
    for (RowId id = 0; id < rows_.size();) {
      const RowId begin = id;
      while (id < rows_.size() && !is_cut_[id]) ++id;
      if (id > begin) add_region(begin, id);
      if (id < rows_.size()) add_cut(id++);
    }
    skeleton_.spans_regions.resize(skeleton_.symbols.size(), true);
    skeleton_.starts_zeroed.resize(skeleton_.symbols.size());
    for (SymbolId symbol = 0; symbol < program_.symbols.size(); ++symbol) {
      skeleton_.starts_zeroed[symbol] = program_.symbols[symbol].kind == SymbolKind::Shared;
    }
    skeleton_.starts_zeroed[homes_.waiting] =
        std::any_of(result_.regions.begin(), result_.regions.end(), [&](const Region<Ssa>& region) {
          return std::find(region.origin.begin(), region.origin.end(), homes_.waiting) != region.origin.end();
        });
    return std::move(result_);
  }

 private:
  // A jump out of its region that only some invocations take.
  bool makes_wait(RowId id) const {
    const Op op = rows_.ops[id];
    if (is_cut_[id]) return false;
    return op == Op::Return ||
           ((op == Op::Break || op == Op::Continue) && is_cut_[structure_.loop_around(id)]);
  }

  void find_homes() {
    homes_.waiting = add_home(Type::U32, Shape{});
    homes_.any_running = add_home(Type::Bool, Shape{Scope::Workgroup});
    homes_.is_recomputed.resize(rows_.size());
    homes_.of_value.assign(rows_.size(), no_home);
    homes_.of_variable.assign(program_.symbols.size(), no_home);
    homes_.variable_stride.resize(program_.symbols.size());
    skeleton_.spans_regions.resize(program_.symbols.size());

    std::vector<u32> region_of(rows_.size());
    std::vector<u32> region_of_symbol(program_.symbols.size(), no_region);
    u32 region = 0;
    for (RowId id = 0; id < rows_.size(); ++id) {
      region_of[id] = region;
      if (is_cut_[id]) ++region;
      if (!info(rows_.ops[id]).has_symbol) continue;
      u32& first = region_of_symbol[rows_.immediates[id]];
      if (first == no_region) first = region;
      if (first != region) skeleton_.spans_regions[rows_.immediates[id]] = true;
    }

    std::vector<u32> cost(rows_.size());
    for (RowId id = 0; id < rows_.size(); ++id) {
      const Row row = rows_[id];
      if (row.op == Op::Get && skeleton_.spans_regions[row.symbol()] &&
          homes_.of_variable[row.symbol()] == no_home) {
        homes_.of_variable[row.symbol()] = add_home(row.type, shapes_.values[id]);
        homes_.variable_stride[row.symbol()] = shapes_.values[id].stride;
      }
      cost[id] = info(row.op).is_pure ? 1 : most_recomputed_rows + 1;
      for (std::size_t i = 0; i < row.operand_count(); ++i) {
        const RowId operand = row.operands[i];
        cost[id] += homes_.is_recomputed[operand] ? cost[operand]
                    : has_scalar_home(operand)    ? 1
                                                  : most_recomputed_rows;
        if (region_of[operand] != region_of[id]) need_later(operand);
      }
      homes_.is_recomputed[id] = cost[id] <= most_recomputed_rows;
      if (is_cut_[id] && row.op == Op::If) give_home(row.operands[0]);
    }
  }

  bool has_scalar_home(RowId id) const { return shapes_.values[id].scope <= Scope::Workgroup; }

  void need_later(RowId id) {
    if (!homes_.is_recomputed[id]) return give_home(id);
    const Row row = rows_[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) need_later(row.operands[i]);
  }

  void give_home(RowId id) {
    if (homes_.of_value[id] != no_home) return;
    // An invocation sets its own element of a merge only when it is done with the old value.
    const bool is_own_merge = (rows_.marks[id] & mark::merge) != 0 && !has_scalar_home(id);
    const SymbolId merge_home = is_own_merge ? homes_.of_variable[rows_.immediates[id]] : no_home;
    homes_.of_value[id] = merge_home != no_home ? merge_home : add_home(rows_.types[id], shapes_.values[id]);
  }

  SymbolId add_home(Type type, const Shape& shape) {
    if (shape.scope <= Scope::Workgroup)
      return skeleton_.add_symbol({.kind = SymbolKind::Scalar, .type = type});
    return skeleton_.add_symbol({.kind = SymbolKind::Shared,
                                 .type = type == Type::Bool ? Type::U32 : type,
                                 .length = padded_invocations(program_)});
  }

  // One statement, or all the assignments of one edge: those must read their values before any is written.
  RowId end_of_step(RowId id, RowId limit) const {
    if (opens_range(rows_.ops[id])) return structure_.end_of(id) + 1;
    const auto assigns = [&](RowId row) {
      return rows_.ops[row] == Op::Set || rows_.ops[row] == Op::Declare;
    };
    RowId end = id + 1;
    while (assigns(id) && end < limit && assigns(end)) ++end;
    return end;
  }

  void add_region(RowId begin, RowId end) {
    const bool stops_some = end < rows_.size() && waits_.any(begin, end);
    RegionWriter writer(program_, shapes_, homes_, skeleton_);
    for (RowId id = begin; id < end;) {
      const RowId step_end = end_of_step(id, end);
      writer.restore_operands(id, step_end);
      for (; id < step_end; ++id) {
        if (!stops_some || !makes_wait(id)) {
          writer.copy(id);
        } else {
          writer.wait(rows_.ops[id] == Op::Return ? waits_for_ever
                                                  : waits_for(rows_.ops[id], structure_.loop_around(id)));
        }
      }
    }
    if (!is_jump(rows_.ops[end - 1]) || rows_.ops[end - 1] == Op::Trap) {
      writer.save_uniform_values();
      if (stops_some) writer.note_running();
    }
    const bool some_may_be_waiting =
        returns_.any(0, begin) ||
        (!loops_.empty() && waits_.any(loops_.front(), structure_.end_of(loops_.front())));
    run_region(writer.finish(some_may_be_waiting),
               stops_some ? std::optional(jump_when_all_wait()) : std::nullopt);
  }

  void wake(u32 target, Op jump_if_all_wait) {
    RegionWriter writer(program_, shapes_, homes_, skeleton_);
    writer.wake(target);
    writer.skip_waiting_invocations();
    writer.note_running();
    run_region(writer.finish(false), jump_if_all_wait);
  }

  Op jump_when_all_wait() const {
    if (loops_.empty()) return Op::Return;
    return waits_until_next_pass_[loops_.back()] ? Op::Continue : Op::Break;
  }

  void run_region(std::optional<Region<Ssa>> region, std::optional<Op> jump_if_all_wait) {
    if (!region) return;
    if (jump_if_all_wait)
      skeleton_.append(Op::Set, {skeleton_.append_constant(Type::Bool, 0)}, homes_.any_running);
    skeleton_.append(Op::CallRegion, {}, result_.regions.size());
    result_.regions.push_back(std::move(*region));
    if (!jump_if_all_wait) return;
    skeleton_.append(Op::If,
                     {skeleton_.append(Op::Not, {skeleton_.append(Op::Scalar, {}, homes_.any_running)})});
    skeleton_.append(*jump_if_all_wait);
    skeleton_.append(Op::End);
  }

  void add_cut(RowId id) {
    const Op op = rows_.ops[id];
    if (op == Op::If) {
      skeleton_.append(Op::If, {skeleton_.append(Op::Scalar, {}, homes_.of_value[rows_.operands[0][id]])});
    } else if (op != Op::Barrier) {
      skeleton_.append(op);
    }
    if (op == Op::Loop) {
      loops_.push_back(id);
      if (waits_until_next_pass_[id]) wake(waits_for(Op::Continue, id), Op::Break);
    }
    if (op == Op::End && !loops_.empty() && loops_.back() == structure_.parent(id)) {
      const RowId loop = loops_.back();
      loops_.pop_back();
      if (waits_.any(loop, id)) wake(waits_for(Op::Break, loop), jump_when_all_wait());
    }
  }

  const ProgramData& program_;
  const Rows& rows_;
  Structure structure_;
  Shapes shapes_;
  std::vector<bool> is_cut_;
  RowCounter returns_;
  RowCounter waits_;
  std::vector<bool> waits_until_next_pass_;
  std::vector<RowId> loops_;
  Homes homes_;
  Regions<Ssa> result_;
  Skeleton& skeleton_;
};

Predicated in_lanes(Ssa code, u32 width) {
  if (width == 1) return without_predication(std::move(code));
  const Ssa padded = end_surplus_lanes(std::move(code), width);
  return predicate(padded, shapes_in_vector(padded, width), Predication::Everywhere);
}

}  // namespace

Regions<Ssa> cut_into_regions(const Ssa& program) { return RegionCutter(program).run(); }

Regions<Predicated> predicate_regions(Regions<Ssa> regions) {
  Regions<Predicated> result{std::move(regions.skeleton), {}};
  for (Region<Ssa>& region : regions.regions) {
    result.regions.push_back({in_lanes(std::move(region.code), region.width), std::move(region.origin),
                              region.runs_once, region.width, region.needed_invocations});
  }
  return result;
}

}  // namespace lockstep::lower
