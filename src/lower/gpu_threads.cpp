#include "lower/gpu_threads.h"

#include <algorithm>

#include "ir/ssa.h"
#include "lower/bounds.h"
#include "lower/unrolling.h"
#include "lower/workgroups.h"

namespace lockstep::lower {
namespace {

constexpr u32 smallest_block = 128;
constexpr u32 most_streaming_rows = 256;
// Constant offsets cost a GPU nothing, and let it join neighbouring loads from shared memory.
constexpr u32 most_rows_of_any_unrolled_loop = 8000;

bool is_streaming(const ProgramData& program) {
  const auto rules_out = [](Op op) { return is_loop(op) || op == Op::DeclareArray || op == Op::Trap; };
  return program.rows.size() <= most_streaming_rows && std::ranges::none_of(program.rows.ops, rules_out);
}

}  // namespace

ProgramData analyse_for_gpu(const ProgramData& program) {
  ProgramData ssa = to_ssa(program);
  mark_accesses_in_bounds(ssa);
  mark_loops_to_unroll(ssa, most_rows_of_any_unrolled_loop);
  mark_loops_to_overlap(ssa);
  return ssa;
}

u32 merged_invocations(const ProgramData& program) {
  if (!can_merge_workgroups(program)) return 0;
  if (is_streaming(program)) return streaming_invocations;
  return program.workgroup.x < smallest_block ? smallest_block : 0;
}

Predicated streaming_code(const ProgramData& program) {
  const ProgramData ssa = analyse_for_gpu(merge_workgroups(program, streaming_invocations));
  const Predicated code = predicate(ssa, shapes_in_vector(ssa, subgroup_size), Predication::WithoutBranches);
  return interleave_invocations(code, streaming_invocations / streaming_threads);
}

}  // namespace lockstep::lower
