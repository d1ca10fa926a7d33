#include "lower/gpu_threads.h"

#include <algorithm>

#include "ir/structure.h"
#include "lower/bounds.h"
#include "lower/failures.h"
#include "lower/interior.h"
#include "lower/overlap.h"
#include "lower/predicate.h"
#include "lower/regions.h"
#include "lower/unrolling.h"
#include "lower/unseen_nans.h"
#include "lower/workgroups.h"

namespace lockstep::lower {
namespace {

constexpr u32 smallest_block = 128;
constexpr u32 most_streaming_rows = 256;
constexpr u32 streaming_threads = 256;
// Each keeps its index and its outcome in registers until the end.
constexpr u32 most_streaming_checks = 4;
constexpr u32 stacked_rows = 4;
constexpr u32 most_rows_to_stack = 800;
// Constant offsets cost a GPU nothing, and let it join neighbouring loads from shared memory.
constexpr u32 most_rows_of_any_unrolled_loop = 8000;

bool is_streaming(const Source& source) {
  const auto rules_out = [](Op op) { return is_loop(op) || op == Op::DeclareArray || op == Op::Trap; };
  return std::ranges::none_of(source.rows.ops, rules_out) &&
         source.rows.size() <=
             most_streaming_rows + std::min(count_failure_rows(source), most_streaming_rows) &&
         std::ranges::count(find_failures(source, Structure(source.rows)), true) <= most_streaming_checks;
}

bool has_subgroup_ops(const Ssa& ssa) {
  return std::ranges::any_of(ssa.rows.ops, [](Op op) { return info(op).group == OpGroup::Subgroup; });
}

/// The row from which no invocation can reach such an op any more.
RowId end_of_reach(const Ssa& ssa, Op op) {
  const Structure structure(ssa.rows);
  RowId end = 0;
  for (RowId id = 0; id < ssa.rows.size(); ++id) {
    if (ssa.rows.ops[id] != op || id < end) continue;
    end = id;
    for (RowId loop = structure.loop_around(id); loop != no_row; loop = structure.loop_around(loop))
      end = structure.end_of(loop);
  }
  return end;
}

/// Whether only a part of the workgroup may take some `Return` before the row `end`.
bool has_divergent_return(const Ssa& ssa, RowId end) {
  if (end == 0) return false;
  const Shapes shapes = shapes_in_workgroup(ssa);
  for (RowId id = 0; id < end; ++id) {
    if (ssa.rows.ops[id] == Op::Return && shapes.control[id] > Scope::Workgroup) return true;
  }
  return false;
}

bool barriers_order_buffers(const Ssa& ssa) {
  const RowId end = std::max(end_of_reach(ssa, Op::Barrier), end_of_reach(ssa, Op::SubgroupBarrier));
  for (RowId id = 0; id < end; ++id) {
    if (is_access(ssa.rows.ops[id]) && ssa.symbol_of(id).is_buffer() && !ssa.symbol_of(id).is_read_only())
      return true;
  }
  return false;
}

/// Everything but the code.
ThreadProgram describe_threads(const Ssa& ssa, const GpuPlan& plan) {
  if (plan.streams()) return {.threads = streaming_threads, .is_interleaved = true};
  const u32 invocations = ssa.workgroup_invocations();
  const u32 threads = has_subgroup_ops(ssa) ? padded_invocations(ssa) : invocations;
  return {.threads = threads,
          .has_native_subgroups = has_subgroup_ops(ssa) && plan.has_subgroups_of_32,
          .may_lose_threads = !plan.needs_every_thread_at_barriers &&
                              (threads != invocations || has_divergent_return(ssa, ssa.rows.size())),
          .barriers_order_buffers = barriers_order_buffers(ssa)};
}

Predicated predicate_as_needed(Ssa ssa, const GpuPlan& plan, u32 threads) {
  if (plan.streams()) return predicate(ssa, shapes_in_vector(ssa, subgroup_size), Predication::Streaming);
  const bool emulates_subgroups = has_subgroup_ops(ssa) && !plan.has_subgroups_of_32;
  if (emulates_subgroups || (plan.needs_every_thread_at_barriers && threads > 1 &&
                             has_divergent_return(ssa, end_of_reach(ssa, Op::Barrier)))) {
    return predicate(ssa, shapes_without_ordering(ssa), Predication::AcrossWorkgroup);
  }
  if (!has_subgroup_ops(ssa)) return without_predication(std::move(ssa));
  return predicate(ssa, shapes_in_vector(ssa, subgroup_size), Predication::AroundSubgroupOps);
}

}  // namespace

u32 merged_invocations(const Source& source) {
  if (!can_merge_workgroups(source)) return 0;
  if (is_streaming(source)) return streaming_invocations;
  return source.workgroup.x < smallest_block ? smallest_block : 0;
}

ThreadProgram lower_for_gpu(Source source, const GpuPlan& plan, const PassLog& log) {
  if (plan.merged_invocations != 0) source = merge_workgroups(source, plan.merged_invocations);
  log.after("merge-workgroups", source);

  const bool stacks = plan.may_stack_rows && can_stack_rows(source) &&
                      source.rows.size() - count_failure_rows(source) <= most_rows_to_stack;
  if (stacks) source = stack_rows(source, stacked_rows);
  log.after("stack-rows", source);

  Ssa ssa = to_ssa(source);
  log.after("ssa", ssa);

  // What holds after a loop need not hold after a part of it.
  const bool may_be_cut = plan.cuts_loops && ssa.uses(Op::Loop);
  ssa = remove_settled_checks(std::move(ssa), may_be_cut ? MarksAccesses::No : MarksAccesses::Yes);
  log.after("bounds", ssa);

  if (plan.trusts_nans) drop_unseen_nan_fixups(ssa);
  log.after("unseen-nans", ssa);

  add_interior_version(ssa, stacks);
  log.after("interior", ssa);

  mark_loops_to_unroll(ssa, most_rows_of_any_unrolled_loop);
  log.after("unroll", ssa);

  ThreadProgram thread = describe_threads(ssa, plan);
  if (stacks) thread.stacked_rows = stacked_rows;
  if (has_subgroup_ops(ssa)) ssa = end_surplus_lanes(std::move(ssa), subgroup_size);
  log.after("pad-subgroups", ssa);

  thread.code = predicate_as_needed(std::move(ssa), plan, thread.threads);
  log.after("predicate", thread.code);

  if (!plan.cuts_loops) thread.code = overlap_iterations(thread.code);
  log.after("overlap", thread.code);

  if (plan.streams())
    thread.code = interleave_invocations(thread.code, streaming_invocations / streaming_threads);
  log.after("interleave", thread.code);

  if (plan.streams()) thread.code = sink_failures(thread.code);
  log.after("sink-failures", thread.code);
  return thread;
}

}  // namespace lockstep::lower
