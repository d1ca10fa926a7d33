#include "backends/cpu/fuel.h"

#include <algorithm>

#include "backends/cpu/abi.h"

namespace lockstep::cpu {

using codegen::Odds;
using codegen::Value;

Fuel::Fuel(codegen::Ir& ir, const codegen::Processor& processor)
    : ir_(ir), processor_(processor), left_(ir.slot(ir.integer(64))) {
  ir.store(ir.load(ir.integer(64), fuel_in_header()), left_);
}

Value Fuel::fuel_in_header() { return ir_.offset(ir_.parameter(0), offsetof(LaunchHeader, fuel)); }

void Fuel::spend(u64 amount) {
  spend(ir_.wide(std::min(amount, full_fuel)), [&] { refill(ir_.wide(full_fuel)); });
}

// In this form it is one subtraction, whose borrow decides the branch.
void Fuel::spend(Value amount, const std::function<void()>& if_short) {
  const Value left = ir_.load(ir_.integer(64), left_);
  ir_.store(ir_.binary(LLVMSub, left, amount), left_);
  ir_.when(ir_.compare(LLVMIntULT, left, amount), if_short, Odds::Unlikely);
}

// An ordinary call destroys all vector registers, and however rare it is, LLVM then spills them in the hot
// part of a loop. So on x86 the call goes through a function that saves every register itself.
Value Fuel::add_poll_function() {
  codegen::IrType header = ir_.pointer();
  const Value function =
      LLVMAddFunction(ir_.module(), "poll", LLVMFunctionType(ir_.integer(32), &header, 1, 0));
  LLVMSetLinkage(function, LLVMInternalLinkage);
  const auto add = [&](LLVMAttributeRef attribute) {
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute);
  };
  for (const char* name : {"noinline", "nounwind"}) add(ir_.attribute(name));
  // It reads the header, and leaves alone all memory that the kernel can see.
  constexpr u64 reads_arguments_and_changes_other_memory = 13;
  add(ir_.attribute("memory", reads_arguments_and_changes_other_memory));
  if (processor_.is_x86()) {
    add(ir_.text_attribute("no_caller_saved_registers", ""));
    // Otherwise LLVM would clear the registers' upper halves after it has restored them.
    add(ir_.text_attribute("target-features",
                           processor_.features + (processor_.features.empty() ? "" : ",") + "-vzeroupper"));
  }

  const codegen::Block caller = ir_.current_block();
  LLVMPositionBuilderAtEnd(ir_.builder(), LLVMAppendBasicBlockInContext(ir_.context(), function, ""));
  if (processor_.has("avx")) ir_.intrinsic("x86.avx.vzeroupper", {}, {});
  const auto field = [&](u64 offset) {
    return ir_.load(ir_.pointer(), ir_.offset(LLVMGetParam(function, 0), offset));
  };
  LLVMBuildRet(ir_.builder(), ir_.call(field(offsetof(LaunchHeader, poll)), ir_.integer(32),
                                       {field(offsetof(LaunchHeader, poll_context))}));
  LLVMPositionBuilderAtEnd(ir_.builder(), caller);
  return function;
}

void Fuel::refill(Value amount) {
  if (poll_ == nullptr) poll_ = add_poll_function();
  const Value stops = ir_.call(poll_, ir_.integer(32), {ir_.parameter(0)});
  const codegen::Block stop = ir_.add_block();
  const codegen::Block go_on = ir_.add_block();
  ir_.branch(ir_.compare(LLVMIntNE, stops, u64{0}), stop, go_on, Odds::Unlikely);
  ir_.enter(stop);
  LLVMBuildRetVoid(ir_.builder());
  ir_.enter(go_on);
  ir_.store(amount, left_);
}

void Fuel::refund(Value amount) { ir_.store(ir_.add(ir_.load(ir_.integer(64), left_), amount), left_); }

void Fuel::save_and_return() {
  ir_.store(ir_.load(ir_.integer(64), left_), fuel_in_header());
  LLVMBuildRetVoid(ir_.builder());
}

}  // namespace lockstep::cpu
