#include "backends/vulkan/spirv.h"

#include <algorithm>

#include "backends/vulkan/spirv_kernel.h"
#include "ir/structure.h"
#include "lower/bounds.h"
#include "lower/flatten.h"
#include "lower/gpu_threads.h"
#include "lower/grid_split.h"
#include "lower/regions.h"
#include "lower/shallow_loops.h"
#include "lower/speculation.h"
#include "lower/workgroups.h"
#include "support/float_mode.h"

namespace lockstep::vulkan {
namespace {

// lavapipe has room for 80 levels of loops and 80 of branches, and ignores the rest without a word. To it,
// what follows a `continue` is a branch. The other branches take the rest.
constexpr u32 most_loop_levels = 24;

ProgramData analysed(const ProgramData& program, const Profile& profile) {
  ProgramData ssa = lower::analyse_for_gpu(program);
  // What holds after a loop does not hold after a part of it.
  if (profile.cuts_loops && ssa.uses(Op::Loop)) {
    for (u8& marks : ssa.rows.marks) marks &= ~mark::in_bounds;
  }
  return ssa;
}

/// From this row on, no invocation can get to such an op any more.
RowId end_of_reach(const ProgramData& ssa, Op op) {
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

bool may_end_before_a_barrier(const ProgramData& ssa) {
  const RowId end = end_of_reach(ssa, Op::Barrier);
  if (end == 0) return false;
  const Shapes shapes = shapes_in_workgroup(ssa);
  for (RowId id = 0; id < end; ++id) {
    if (ssa.rows.ops[id] == Op::Return && shapes.control[id] > Scope::Workgroup) return true;
  }
  return false;
}

bool barriers_order_buffers(const ProgramData& ssa) {
  const RowId end = std::max(end_of_reach(ssa, Op::Barrier), end_of_reach(ssa, Op::SubgroupBarrier));
  for (RowId id = 0; id < end; ++id) {
    if (is_access(ssa.rows.ops[id]) && ssa.symbol_of(id).is_buffer() && !ssa.symbol_of(id).is_read_only())
      return true;
  }
  return false;
}

// Vulkan wants every thread of a block at every barrier, be it the program's or that of a subgroup op.
ThreadProgram one_thread_each(const ProgramData& program, const Profile& profile) {
  ProgramData ssa = analysed(program, profile);
  const bool has_subgroup_ops =
      std::ranges::any_of(ssa.rows.ops, [](Op op) { return info(op).group == OpGroup::Subgroup; });
  ThreadProgram thread{
      .threads = has_subgroup_ops ? lower::padded_invocations(ssa) : ssa.workgroup_invocations(),
      .has_native_subgroups = has_subgroup_ops && profile.has_subgroups_of_32,
      .barriers_order_buffers = barriers_order_buffers(ssa)};
  if (has_subgroup_ops) ssa = lower::end_surplus_lanes(std::move(ssa), subgroup_size);
  if (has_subgroup_ops != thread.has_native_subgroups ||
      (thread.threads > 1 && may_end_before_a_barrier(ssa))) {
    thread.code = lower::predicate(ssa, shapes_without_ordering(ssa), lower::Predication::AcrossWorkgroup);
  } else if (has_subgroup_ops) {
    thread.code =
        lower::predicate(ssa, shapes_in_vector(ssa, subgroup_size), lower::Predication::AroundSubgroupOps);
  } else {
    thread.code = lower::without_predication(std::move(ssa));
  }
  return thread;
}

}  // namespace

Tables pack_tables(const ProgramData& program) {
  Tables tables{std::vector<std::byte>(Tables::zero_bytes), {}};
  for (const Symbol& symbol : program.symbols) {
    tables.offsets.push_back(tables.bytes.size());
    tables.bytes.insert(tables.bytes.end(), symbol.contents.begin(), symbol.contents.end());
    tables.bytes.resize((tables.bytes.size() + 7) / 8 * 8);
  }
  return tables;
}

Shader emit_spirv(const Program& program, const Profile& profile) {
  if (program.has_grid_barrier()) return emit_spirv(lower::split_at_grid_barriers(program).step, profile);
  const DefaultFloatMode for_constant_folding;
  const u32 merged = profile.is_hardware ? lower::merged_invocations(program.data()) : 0;
  // Streaming code has no branches, so it would always make both runs.
  const bool speculates = profile.is_hardware && merged != lower::streaming_invocations;
  const ProgramData data =
      speculates ? lower::speculate_on_subnormals(program.data(), profile.floats.f32) : program.data();
  ThreadProgram thread =
      merged == lower::streaming_invocations
          ? ThreadProgram{lower::streaming_code(data), lower::streaming_threads}
          : one_thread_each(merged == 0 ? data : lower::merge_workgroups(data, merged), profile);
  thread.code = profile.is_hardware ? lower::flatten_short_branches(thread.code)
                                    : lower::make_loops_shallow(thread.code, most_loop_levels);
  Shader shader = emit_kernel(thread, profile);
  shader.facts.merged_invocations = merged;
  return shader;
}

}  // namespace lockstep::vulkan
