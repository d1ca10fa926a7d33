#include "backends/cuda/ptx.h"

#include <algorithm>

#include "backends/cuda/addresses.h"
#include "backends/cuda/nvptx_faults.h"
#include "backends/cuda/ptx_kernel.h"
#include "backends/cuda/ptxas_faults.h"
#include "backends/cuda/wide_accesses.h"
#include "backends/llvm/target.h"
#include "lower/flatten.h"
#include "lower/gpu_threads.h"
#include "lower/unrolling.h"
#include "lower/variable_sharing.h"
#include "support/float_mode.h"

namespace lockstep::cuda {
namespace {

// LLVM's tuning of addresses for a GPU takes time with the square of the length, and `ptxas` tunes them too.
constexpr u32 most_tuned_rows = 5000;
// Its loop passes take time with the square of the number of loops, and `ptxas` optimizes loops too.
constexpr u32 most_optimized_loops = 256;

// The newest that LLVM knows and a GPU runs. Later GPUs take its PTX too.
u32 known_architecture(u32 architecture) {
  u32 known = oldest_architecture;
  for (const u32 candidate : {72, 75, 80, 86, 87, 89, 90})
    known = candidate <= architecture ? candidate : known;
  return known;
}

// Those that are to be unrolled do not count: without the loop passes, their local arrays would stay in
// memory.
u32 count_lasting_loops(const Rows& rows) {
  u32 loops = 0;
  for (RowId id = 0; id < rows.size(); ++id) {
    if (rows.ops[id] == Op::Loop && (rows.marks[id] & mark::unrolled) == 0) ++loops;
  }
  return loops;
}

std::bitset<256> parameters_at(const Program& program, std::span<const u32> words) {
  static_assert(lower::most_parameters <= 256);
  std::bitset<256> found;
  for (u32 i = 0, word = 0; i < program.parameters().size();
       word += program.parameters()[i++].is_buffer() ? 2 : 1)
    found[i] = std::ranges::count(words, word) != 0;
  return found;
}

}  // namespace

Ptx emit_ptx(const Program& program, u32 architecture, const lower::PassLog& log, bool may_assume) {
  const DefaultFloatMode for_constant_folding;
  lower::Source source(program.data());
  log.after("source", source);

  const lower::GpuPlan plan{.merged_invocations = lower::merged_invocations(source)};
  lower::ThreadProgram thread = lower::lower_for_gpu(std::move(source), plan, log);

  thread.code = lower::flatten_short_branches(thread.code);
  log.after("flatten", thread.code);

  const bool has_many_loops = count_lasting_loops(thread.code.program.rows) > most_optimized_loops;
  if (has_many_loops) lower::share_variables(thread.code);
  log.after("share-variables", thread.code);

  architecture = known_architecture(architecture);
  const codegen::Processor processor{"nvptx64-nvidia-cuda", "sm_" + std::to_string(architecture), "+ptx78"};
  thread.code = lower::expand_ops(thread.code, codegen::ops_of(processor));
  log.after("expand-ops", thread.code);

  codegen::Ir ir;
  codegen::Target target(
      ir, processor,
      thread.code.program.rows.size() > most_tuned_rows ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault);
  // The grid of a cooperative launch must suit the code, so there can be only one version of that.
  Assumptions assumptions{.has_short_buffers = may_assume && !program.has_grid_barrier(), .is_aligned = {}};
  emit_kernel(ir, thread, architecture, assumptions.has_short_buffers);
  log.after("llvm-ir", ir);

  has_many_loops ? target.optimize_without_loop_passes() : target.optimize([&] { split_addresses(ir); });
  log.after("llvm-optimize", ir);

  split_addresses(ir);
  widen_indices(ir);
  target.merge_equal_values();
  log.after("split-addresses", ir);

  if (assumptions.has_short_buffers) assumptions.is_aligned = parameters_at(program, join_accesses(ir));
  log.after("join-accesses", ir);

  avoid_nvptx_faults(ir);
  log.after("nvptx-faults", ir);

  std::string text = avoid_ptxas_faults(target.emit(LLVMAssemblyFile));
  log.after_codegen(text);
  return {std::move(text), {thread.threads, plan.merged_invocations, thread.stacked_rows}, assumptions};
}

}  // namespace lockstep::cuda
