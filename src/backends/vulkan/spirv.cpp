#include "backends/vulkan/spirv.h"

#include "backends/vulkan/spirv_arithmetic.h"
#include "backends/vulkan/spirv_kernel.h"
#include "lower/flatten.h"
#include "lower/gpu_threads.h"
#include "lower/grid_split.h"
#include "lower/shallow_loops.h"
#include "lower/speculation.h"
#include "support/float_mode.h"

namespace lockstep::vulkan {
namespace {

// lavapipe has room for 80 levels of loops and 80 of branches, and ignores the rest without a word. To it,
// what follows a `continue` is a branch. The other branches take the rest.
constexpr u32 most_loop_levels = 24;

}  // namespace

Shader emit_spirv(const Program& program, const Profile& profile, const lower::PassLog& log) {
  const DefaultFloatMode for_constant_folding;
  lower::Source source(program.data());
  log.after("source", source);

  if (program.has_grid_barrier()) source = lower::Source(lower::split_at_grid_barriers(program).step.data());
  log.after("split-grid", source);

  const lower::GpuPlan plan{.merged_invocations = profile.is_hardware ? lower::merged_invocations(source) : 0,
                            .has_subgroups_of_32 = profile.has_subgroups_of_32,
                            .needs_every_thread_at_barriers = true,
                            .may_stack_rows = profile.is_hardware,
                            .cuts_loops = profile.cuts_loops,
                            .trusts_nans = false};
  // Streaming code has no branches before its last load, so it would always make both runs.
  if (profile.is_hardware && !plan.streams())
    source = lower::speculate_on_subnormals(source, profile.floats.f32);
  log.after("speculate", source);

  lower::ThreadProgram thread = lower::lower_for_gpu(std::move(source), plan, log);

  if (profile.is_hardware) thread.code = lower::flatten_short_branches(thread.code);
  log.after("flatten", thread.code);

  if (!profile.is_hardware) thread.code = lower::make_loops_shallow(thread.code, most_loop_levels);
  log.after("shallow-loops", thread.code);

  thread.code = lower::expand_ops(thread.code, spirv_ops);
  log.after("expand-ops", thread.code);

  Shader shader = emit_kernel(thread, profile);
  shader.facts.merged_invocations = plan.merged_invocations;
  shader.facts.stacked_rows = thread.stacked_rows;
  log.after_codegen({reinterpret_cast<const char*>(shader.words.data()), shader.words.size() * sizeof(u32)});
  return shader;
}

}  // namespace lockstep::vulkan
