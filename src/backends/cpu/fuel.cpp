#include "backends/cpu/fuel.h"

#include <algorithm>

#include "backends/cpu/abi.h"

namespace lockstep::cpu {

using codegen::Odds;
using codegen::Value;

// With this alias tag on the poll, LLVM may keep elements of the kernel's arrays in registers across it.
constexpr u32 tag_of_no_array = ~u32{0};

Fuel::Fuel(codegen::Ir& ir, const codegen::Processor& processor)
    : ir_(ir), processor_(processor), left_(ir.slot(ir.integer(64))), argument_(ir.slot(ir.pointer())) {
  ir.store(ir.load(ir.integer(64), fuel_in_header()), left_);
}

Value Fuel::fuel_in_header() { return ir_.offset(ir_.parameter(0), offsetof(LaunchHeader, fuel)); }

// In this form it is one subtraction, whose borrow decides the branch.
Fuel::Payment Fuel::spend(u64 amount) {
  const u64 price = std::min(amount, full_fuel);
  const Value left = ir_.load(ir_.integer(64), left_);
  const Value rest = ir_.binary(LLVMSub, left, price);
  ir_.store(rest, left_);
  const Value runs_out = ir_.compare(LLVMIntULT, left, price);
  ir_.when(runs_out, [&] { poll_and_refill(); }, Odds::Unlikely);
  return {rest, runs_out};
}

void Fuel::set_price(const Payment& payment, u64 amount) {
  for (const Value instruction : payment)
    LLVMSetOperand(instruction, 1, ir_.wide(std::min(amount, full_fuel)));
}

// However rare a call is, LLVM keeps no value in a register that it destroys, and spills in the hot part of
// the loop instead. So on x86 the call goes through a function that saves every register itself. For the same
// reason its argument, the header's address, is on the stack, and its answer is in the header.
Value Fuel::add_poll_function() {
  codegen::IrType pointer = ir_.pointer();
  const Value function = LLVMAddFunction(
      ir_.module(), poll_name, LLVMFunctionType(LLVMVoidTypeInContext(ir_.context()), &pointer, 1, 0));
  LLVMSetLinkage(function, LLVMInternalLinkage);
  LLVMAddAttributeAtIndex(function, 1, pointer_on_stack());
  const auto add = [&](LLVMAttributeRef attribute) {
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute);
  };
  add(ir_.attribute("nounwind"));
  if (processor_.is_x86()) {
    add(ir_.text_attribute("no_caller_saved_registers", ""));
    // Otherwise LLVM would clear the registers' upper halves after it has restored them.
    add(ir_.text_attribute("target-features",
                           processor_.features + (processor_.features.empty() ? "" : ",") + "-vzeroupper"));
  }

  const codegen::Block caller = ir_.current_block();
  LLVMPositionBuilderAtEnd(ir_.builder(), LLVMAppendBasicBlockInContext(ir_.context(), function, ""));
  if (processor_.has("avx")) ir_.intrinsic("x86.avx.vzeroupper", {}, {});
  const Value header = ir_.load(pointer, LLVMGetParam(function, 0));
  const auto field = [&](u64 offset) { return ir_.load(pointer, ir_.offset(header, offset)); };
  const Value stops = ir_.call(field(offsetof(LaunchHeader, poll)), ir_.integer(32),
                               {field(offsetof(LaunchHeader, poll_context))});
  ir_.store(stops, ir_.offset(header, offsetof(LaunchHeader, stops)));
  LLVMBuildRetVoid(ir_.builder());
  LLVMPositionBuilderAtEnd(ir_.builder(), caller);
  return function;
}

LLVMAttributeRef Fuel::pointer_on_stack() const {
  constexpr std::string_view name = "byval";
  return LLVMCreateTypeAttribute(ir_.context(), LLVMGetEnumAttributeKindForName(name.data(), name.size()),
                                 ir_.pointer());
}

void Fuel::poll_and_refill() {
  if (poll_ == nullptr) poll_ = add_poll_function();
  const Value header = ir_.parameter(0);
  ir_.store(header, argument_);
  const Value call = ir_.call(poll_, nullptr, {argument_});
  LLVMAddCallSiteAttribute(call, 1, pointer_on_stack());
  ir_.annotate(call, "tbaa", ir_.alias_tag(tag_of_no_array));
  const Value stops = ir_.load(ir_.integer(32), ir_.offset(header, offsetof(LaunchHeader, stops)));
  const codegen::Block stop = ir_.add_block();
  const codegen::Block go_on = ir_.add_block();
  ir_.branch(ir_.compare(LLVMIntNE, stops, u64{0}), stop, go_on, Odds::Unlikely);
  ir_.enter(stop);
  LLVMBuildRetVoid(ir_.builder());
  ir_.enter(go_on);
  ir_.store(ir_.wide(full_fuel), left_);
}

void Fuel::save_and_return() {
  ir_.store(ir_.load(ir_.integer(64), left_), fuel_in_header());
  LLVMBuildRetVoid(ir_.builder());
}

}  // namespace lockstep::cpu
