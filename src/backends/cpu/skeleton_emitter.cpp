#include "backends/cpu/skeleton_emitter.h"

#include "backends/cpu/abi.h"
#include "backends/cpu/metered_emitter.h"
#include "backends/cpu/region_emitter.h"
#include "backends/cpu/shared_layout.h"

namespace lockstep::cpu {
namespace {

class SkeletonEmitter : public MeteredEmitter {
 public:
  SkeletonEmitter(Ir& target, Frame& frame, const lower::Regions<lower::Predicated>& regions)
      : MeteredEmitter(target, regions.skeleton, frame.fuel(), 1), frame_(frame), regions_(regions) {}

  void emit_rows_of_workgroups() {
    ir.count(ir.parameter(4), ir.parameter(5), 1, [&](Value y) {
      frame_.group_ids[1] = y;
      ir.count(ir.parameter(2), ir.parameter(3), 1, [&](Value x) {
        frame_.group_ids[0] = x;
        frame_.zero_shared_arrays();
        emit_rows();
      });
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
    if (row.op == Op::CallRegion) return add_cost(emit_region(ir, frame_, regions_.regions[row.immediate]));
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
  const lower::Regions<lower::Predicated>& regions_;
  Value resume_ = nullptr;
  u32 resume_points_ = not_started;
};

}  // namespace

u64 emit_skeleton(Ir& ir, Frame& frame, const lower::Regions<lower::Predicated>& regions) {
  frame.phases = choose_phases(regions);
  SkeletonEmitter emitter(ir, frame, regions);
  frame.is_resumable() ? emitter.emit_resumable_workgroup() : emitter.emit_rows_of_workgroups();
  return emitter.unpaid_cost();
}

}  // namespace lockstep::cpu
