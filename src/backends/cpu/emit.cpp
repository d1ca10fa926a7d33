#include "backends/cpu/emit.h"

#include <lockstep/bytes.h>

#include "backends/cpu/accumulators.h"
#include "backends/cpu/arm64_faults.h"
#include "backends/cpu/gathers.h"
#include "backends/cpu/lane_lookups.h"
#include "backends/cpu/loop_invariants.h"
#include "backends/cpu/pieces.h"
#include "backends/cpu/scheduling_barriers.h"
#include "backends/cpu/skeleton_emitter.h"
#include "backends/cpu/wide_masks.h"
#include "backends/cpu/width.h"
#include "backends/llvm/target.h"
#include "lower/bounds.h"
#include "lower/interior.h"
#include "lower/leading_invocations.h"
#include "lower/peeling.h"
#include "lower/regions.h"
#include "lower/row_order.h"
#include "lower/store_merging.h"
#include "lower/unrolling.h"
#include "lower/unseen_nans.h"
#include "lower/workgroups.h"
#include "support/float_mode.h"

namespace lockstep::cpu {
namespace {

constexpr u32 merged_workgroup = 256;

enum class Output : u8 { LlvmIr, Assembly, ObjectFile };

// Small workgroups would leave lanes empty. Those with loops stay as they are: each may be a thread's share.
bool gains_from_merging(const lower::Source& source) {
  return source.workgroup.x < merged_workgroup && !source.uses(Op::Loop) && !source.uses(Op::For) &&
         lower::can_merge_workgroups(source);
}

// The pass list for the CPU.
ObjectCode compile(const Program& program, const codegen::Processor& processor, Output output,
                   const lower::PassLog& log, u32 short_row = 0) {
  const DefaultFloatMode for_constant_folding;
  const VectorUnit unit = vector_unit_of(processor);
  lower::Source source(program.data());
  log.after("source", source);

  const lower::Walk walk = lower::choose_walk(source);
  source = lower::follow_walk(std::move(source), walk);
  log.after("row-order", source);

  // A row may be short, so its workgroups grow only to the widest vector, unless vectors must take turns.
  const u32 merged =
      walk.splits_workgroups && !lower::updates_in_place(source) ? subgroup_size : merged_workgroup;
  if (short_row != 0) {
    source = lower::merge_workgroups(source, short_row);
  } else if (walk.splits_workgroups ? source.workgroup.x % merged != 0 : gains_from_merging(source)) {
    source = lower::merge_workgroups(source, merged);
  }
  log.after("merge-workgroups", source);

  Ssa ssa = to_ssa(source);
  log.after("ssa", ssa);

  ssa = set_scalar_loops_apart(std::move(ssa), unit);
  log.after("scalar-loops", ssa);

  ssa = lower::remove_settled_checks(std::move(ssa));
  log.after("bounds", ssa);

  lower::drop_unseen_nan_fixups(ssa);
  log.after("unseen-nans", ssa);

  ssa = lower::merge_stores(std::move(ssa));
  log.after("merge-stores", ssa);

  lower::mark_loops_to_unroll(ssa);
  log.after("unroll", ssa);

  ssa = lower::peel_for_workgroup(std::move(ssa));
  log.after("peel-workgroup", ssa);

  lower::Regions<Ssa> regions = lower::cut_into_regions(ssa);
  log.after("regions", regions);

  for (lower::Region<Ssa>& region : regions.regions) region.width = choose_width(region, unit);
  log.after("widths", regions);

  lower::limit_to_leading_invocations(regions);
  log.after("leading-invocations", regions);

  for (lower::Region<Ssa>& region : regions.regions) lower::peel_for_vector(region);
  log.after("peel-vector", regions);

  for (lower::Region<Ssa>& region : regions.regions) lower::add_interior_version(region);
  log.after("interior", regions);

  lower::Regions<lower::Predicated> vectors = lower::predicate_regions(std::move(regions));
  log.after("predicate", vectors);

  lower::expand_ops(vectors, codegen::ops_of(processor));
  log.after("expand-ops", vectors);

  Ir ir;
  codegen::Target target(ir, processor);
  Frame frame(ir, vectors.skeleton, find_accumulators(program.data()), processor);
  const u64 unpaid_cost = emit_skeleton(ir, frame, vectors);
  log.after("llvm-ir", ir);

  const u64 shared_by_pieces = split_long_function(ir, frame.workspace(), frame.workspace_bytes());
  log.after("split-function", ir);

  target.optimize();
  log.after("llvm-optimize", ir);

  load_looked_up_lanes(ir);
  log.after("lane-lookups", ir);

  load_gathered_lanes(ir, unit);
  log.after("gathers", ir);

  if (!unit.has_masks) {
    widen_masks(ir);
    target.remove_dead_code();
  }
  log.after("widen-masks", ir);

  copy_loop_invariants(ir);
  log.after("copy-invariants", ir);

  if (processor.is_arm64()) avoid_arm64_faults(ir);
  log.after("arm64-faults", ir);

  add_scheduling_barriers(ir);
  log.after("bound-scheduling", ir);

  const u64 zeroing_cost = frame.workspace_bytes() / workspace_alignment;
  const CodeFacts facts{checked_round_up(frame.workspace_bytes() + shared_by_pieces, workspace_alignment),
                        1 + unpaid_cost + zeroing_cost,
                        source.workgroup,
                        walk.row_axis,
                        frame.is_resumable() ? 1U : 0U,
                        short_row != 0 ? 1U : 0U};
  if (output == Output::LlvmIr) return {facts, ir.text()};
  std::string code = target.emit(output == Output::Assembly ? LLVMAssemblyFile : LLVMObjectFile);
  log.after_codegen(code);
  return {facts, std::move(code)};
}

}  // namespace

ObjectCode emit_object(const Program& program, const codegen::Processor& processor, u32 short_row) {
  return compile(program, processor, Output::ObjectFile, {}, short_row);
}

std::string emit_llvm(const Program& program, const codegen::Processor& processor) {
  return compile(program, processor, Output::LlvmIr, {}).object_file;
}

std::string emit_assembly(const Program& program, const codegen::Processor& processor,
                          const lower::PassLog& log) {
  return compile(program, processor, Output::Assembly, log).object_file;
}

}  // namespace lockstep::cpu
