#include "backends/cuda/ptx.h"

#include <algorithm>

#include "backends/cuda/nvptx_faults.h"
#include "backends/cuda/ptx_kernel.h"
#include "backends/cuda/ptxas_faults.h"
#include "backends/llvm/target.h"
#include "lower/flatten.h"
#include "lower/gpu_threads.h"
#include "lower/regions.h"
#include "lower/workgroups.h"
#include "support/float_mode.h"

namespace lockstep::cuda {
namespace {

// LLVM's tuning of addresses for a GPU takes time with the square of the length, and `ptxas` tunes them too.
constexpr u32 most_tuned_rows = 5000;

// The newest that LLVM knows and a GPU runs. Later GPUs take its PTX too.
u32 known_architecture(u32 architecture) {
  u32 known = oldest_architecture;
  for (const u32 candidate : {72, 75, 80, 86, 87, 89, 90})
    known = candidate <= architecture ? candidate : known;
  return known;
}

bool may_lose_threads(const ProgramData& ssa) {
  const Shapes shapes = shapes_in_workgroup(ssa);
  for (RowId id = 0; id < ssa.rows.size(); ++id) {
    if (ssa.rows.ops[id] == Op::Return && shapes.control[id] > Scope::Workgroup) return true;
  }
  return false;
}

ThreadProgram one_thread_each(const ProgramData& program) {
  ProgramData ssa = lower::analyse_for_gpu(program);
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
  const u32 merged = lower::merged_invocations(data);
  ThreadProgram thread =
      merged == lower::streaming_invocations
          ? ThreadProgram{lower::streaming_code(data), lower::streaming_threads, false, true}
          : one_thread_each(merged == 0 ? data : lower::merge_workgroups(data, merged));
  thread.code = lower::flatten_short_branches(thread.code);

  codegen::Ir ir;
  architecture = known_architecture(architecture);
  codegen::Target target(
      ir, {"nvptx64-nvidia-cuda", "sm_" + std::to_string(architecture), "+ptx78"},
      thread.code.program.rows.size() > most_tuned_rows ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault);
  emit_kernel(ir, thread, architecture);
  target.optimize();
  avoid_nvptx_faults(ir);
  return {avoid_ptxas_faults(target.emit(LLVMAssemblyFile)), {thread.threads, merged}};
}

}  // namespace lockstep::cuda
