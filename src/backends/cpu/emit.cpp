#include "backends/cpu/emit.h"

#include <lockstep/bytes.h>

#include "backends/cpu/accumulators.h"
#include "backends/cpu/loop_invariants.h"
#include "backends/cpu/metered_emitter.h"
#include "backends/cpu/pieces.h"
#include "backends/cpu/region_emitter.h"
#include "backends/cpu/wide_masks.h"
#include "backends/llvm/target.h"
#include "ir/ssa.h"
#include "lower/bounds.h"
#include "lower/unrolling.h"
#include "lower/workgroups.h"
#include "support/float_mode.h"

namespace lockstep::cpu {
namespace {

constexpr u32 merged_workgroup = 256;

// The part of a workgroup's work that lies between its regions.
class SkeletonEmitter : public MeteredEmitter {
 public:
  SkeletonEmitter(Ir& target, Frame& frame, const lower::Regions& regions)
      : MeteredEmitter(target, regions.skeleton, frame.fuel(), 1), frame_(frame), regions_(regions) {}

  void emit_row_of_workgroups() {
    ir.count(ir.parameter(2), ir.parameter(3), 1, [&](Value x) {
      frame_.group_ids[0] = x;
      frame_.zero_shared_arrays();
      emit_rows();
    });
    frame_.fuel().save_and_return();
  }

  void emit_resumable_workgroup() {
    const codegen::Block start = ir.add_block();
    resume_ = LLVMBuildSwitch(ir.builder(), ir.load(ir.integer(32), frame_.workspace()), start, 0);
    ir.enter(start);
    frame_.zero_shared_arrays();
    emit_rows();
    suspend(finished);
  }

 private:
  void suspend(u32 resume_point) {
    ir.store(ir.word(resume_point), frame_.workspace());
    frame_.fuel().save_and_return();
  }

  void barrier(const Row& row) override {
    if (row.op == Op::Barrier) return add_cost(emit_region(ir, frame_, regions_.regions[row.immediate]));
    suspend(++resume_points_);
    ir.enter(ir.add_block());
    LLVMAddCase(resume_, ir.word(resume_points_), ir.current_block());
  }

  Value source(RowId /*id*/, const Row& row) override { return frame_.read_scalar(row.symbol()); }
  Value variable(RowId /*id*/, const Row& row) override {
    frame_.write_scalar(row.symbol(), operand(row, 0));
    return nullptr;
  }

  [[noreturn]] static void misplaced() { throw InternalError("an op outside every region"); }
  Value access(RowId /*id*/, const Row& /*row*/) override { misplaced(); }
  Value subgroup(RowId /*id*/, const Row& /*row*/) override { misplaced(); }
  void trap(RowId /*id*/, const Row& /*row*/) override { misplaced(); }

  Frame& frame_;
  const lower::Regions& regions_;
  Value resume_ = nullptr;
  u32 resume_points_ = not_started;
};

// Small workgroups would leave lanes empty. Those with loops stay as they are: each may be a thread's share.
bool gains_from_merging(const ProgramData& program) {
  return program.workgroup.x < merged_workgroup && !program.uses(Op::Loop) && !program.uses(Op::For) &&
         lower::can_merge_workgroups(program);
}

CodeFacts emit_function(Ir& ir, const ProgramData& program, const codegen::Processor& processor) {
  const bool merges = gains_from_merging(program);
  ProgramData ssa = merges ? to_ssa(lower::merge_workgroups(program, merged_workgroup)) : to_ssa(program);
  lower::mark_accesses_in_bounds(ssa);
  lower::mark_loops_to_unroll(ssa);
  const lower::Regions regions = lower::cut_into_regions(ssa);

  Frame frame(ir, regions, find_accumulators(program), processor);
  SkeletonEmitter emitter(ir, frame, regions);
  const bool is_resumable = regions.skeleton.uses(Op::GridBarrier);
  is_resumable ? emitter.emit_resumable_workgroup() : emitter.emit_row_of_workgroups();
  const u64 shared_by_pieces = split_long_function(ir, frame.workspace(), frame.workspace_bytes());
  const u64 zeroing_cost = frame.workspace_bytes() / workspace_alignment;
  return {checked_round_up(frame.workspace_bytes() + shared_by_pieces, workspace_alignment),
          1 + emitter.unpaid_cost() + zeroing_cost, merges ? merged_workgroup : 0, is_resumable ? 1U : 0U};
}

CodeFacts emit_optimized(Ir& ir, codegen::Target& target, const Program& program,
                         const codegen::Processor& processor) {
  const CodeFacts facts = emit_function(ir, program.data(), processor);
  target.optimize();
  if (!vector_unit_of(processor).has_masks) {
    widen_masks(ir);
    target.remove_dead_code();
  }
  copy_loop_invariants(ir);
  return facts;
}

}  // namespace

ObjectCode emit_object(const Program& program, const codegen::Processor& processor) {
  const DefaultFloatMode for_constant_folding;
  Ir ir;
  codegen::Target target(ir, processor);
  const CodeFacts facts = emit_optimized(ir, target, program, processor);
  return {facts, target.emit(LLVMObjectFile)};
}

std::string emit_llvm(const Program& program) {
  const DefaultFloatMode for_constant_folding;
  const codegen::Processor processor = host_processor();
  Ir ir;
  codegen::Target target(ir, processor);
  emit_optimized(ir, target, program, processor);
  return ir.text();
}

}  // namespace lockstep::cpu
