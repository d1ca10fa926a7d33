#include "backends/cuda/ptx.h"

#include <algorithm>

#include "backends/cuda/ptx_kernel.h"
#include "backends/llvm/target.h"
#include "ir/ssa.h"
#include "lower/bounds.h"
#include "lower/flatten.h"
#include "lower/regions.h"
#include "lower/unrolling.h"
#include "lower/workgroups.h"
#include "support/float_mode.h"

namespace lockstep::cuda {
namespace {

constexpr u32 smallest_block = 128;
constexpr u32 streaming_block = 256;
constexpr u32 invocations_of_a_streaming_thread = 4;
constexpr u32 most_streaming_rows = 256;
// Constant offsets cost a GPU nothing, and let it join neighbouring loads from shared memory.
constexpr u32 most_rows_of_any_unrolled_loop = 6000;
// LLVM's tuning of addresses for a GPU takes time with the square of the length, and `ptxas` tunes them too.
constexpr u32 most_tuned_rows = 5000;

// The newest that LLVM knows and a GPU runs. Later GPUs take its PTX too.
u32 known_architecture(u32 architecture) {
  u32 known = oldest_architecture;
  for (const u32 candidate : {72, 75, 80, 86, 87, 89, 90})
    known = candidate <= architecture ? candidate : known;
  return known;
}

ProgramData analysed(const ProgramData& program) {
  ProgramData ssa = to_ssa(program);
  lower::mark_accesses_in_bounds(ssa);
  lower::mark_loops_to_unroll(ssa, most_rows_of_any_unrolled_loop);
  lower::mark_loops_to_overlap(ssa);
  return ssa;
}

// A short kernel without loops waits for memory, so it gains from more loads in flight for each thread.
bool is_streaming(const ProgramData& program) {
  const auto rules_out = [](Op op) { return is_loop(op) || op == Op::DeclareArray || op == Op::Trap; };
  return program.rows.size() <= most_streaming_rows &&
         std::none_of(program.rows.ops.begin(), program.rows.ops.end(), rules_out);
}

bool may_lose_threads(const ProgramData& ssa) {
  const Shapes shapes = shapes_in_workgroup(ssa);
  for (RowId id = 0; id < ssa.rows.size(); ++id) {
    if (ssa.rows.ops[id] == Op::Return && shapes.control[id] > Scope::Workgroup) return true;
  }
  return false;
}

ThreadProgram streaming(const ProgramData& program) {
  const ProgramData ssa =
      analysed(lower::merge_workgroups(program, streaming_block * invocations_of_a_streaming_thread));
  const lower::Predicated code =
      lower::predicate(ssa, shapes_in_vector(ssa, subgroup_size), lower::Predication::WithoutBranches);
  return {lower::interleave_invocations(code, invocations_of_a_streaming_thread), streaming_block, false};
}

ThreadProgram one_thread_each(const ProgramData& program) {
  ProgramData ssa = analysed(program);
  const u32 invocations = ssa.workgroup_invocations();
  const bool loses_threads = may_lose_threads(ssa);
  const auto is_subgroup_op = [](Op op) { return info(op).group == OpGroup::Subgroup; };
  if (std::none_of(ssa.rows.ops.begin(), ssa.rows.ops.end(), is_subgroup_op)) {
    return {lower::without_predication(std::move(ssa)), invocations, loses_threads};
  }
  const u32 threads = lower::padded_invocations(ssa);
  ssa = lower::end_surplus_lanes(std::move(ssa), subgroup_size);
  return {lower::predicate(ssa, shapes_in_vector(ssa, subgroup_size), lower::Predication::AroundSubgroupOps),
          threads, loses_threads || threads != invocations};
}

}  // namespace

Ptx emit_ptx(const Program& program, u32 architecture) {
  const DefaultFloatMode for_constant_folding;
  const ProgramData& data = program.data();
  u32 merged = 0;
  ThreadProgram thread{};
  if (lower::can_merge_workgroups(data) && is_streaming(data)) {
    merged = streaming_block * invocations_of_a_streaming_thread;
    thread = streaming(data);
  } else if (lower::can_merge_workgroups(data) && data.workgroup.x < smallest_block) {
    merged = smallest_block;
    thread = one_thread_each(lower::merge_workgroups(data, merged));
  } else {
    thread = one_thread_each(data);
  }

  thread.code = lower::flatten_short_branches(thread.code);

  codegen::Ir ir;
  architecture = known_architecture(architecture);
  codegen::Target target(
      ir, {"nvptx64-nvidia-cuda", "sm_" + std::to_string(architecture), "+ptx78"},
      thread.code.program.rows.size() > most_tuned_rows ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault);
  emit_kernel(ir, thread, architecture);
  target.optimize();
  return {target.emit(LLVMAssemblyFile), {thread.threads, merged}};
}

}  // namespace lockstep::cuda
