#include "backends/cpu/frame.h"

#include "backends/cpu/abi.h"
#include "backends/cpu/adjacent_accesses.h"

namespace lockstep::cpu {
namespace {

// Only arrays on the stack can become registers; but the caller's thread may have little of it.
constexpr u64 most_stack_bytes = 32 * 1024;

}  // namespace

Frame::Frame(Ir& ir, const lower::Skeleton& skeleton, const std::vector<std::optional<Op>>& accumulators,
             const codegen::Processor& processor)
    : unit(vector_unit_of(processor)),
      ir_(ir),
      skeleton_(skeleton),
      is_resumable_(skeleton.uses(Op::GridBarrier)),
      arrays_(skeleton.symbols.size()),
      scalars_(arrays_.size()) {
  const codegen::IrType word = ir.integer(32);
  ir.open_function(entry_name, nullptr, {ir.pointer(), ir.pointer(), word, word, word, word, word});
  for (const u32 pointer : {1, 2}) LLVMAddAttributeAtIndex(ir.function(), pointer, ir.attribute("noalias"));
  LLVMAddAttributeAtIndex(ir.function(), 2, ir.attribute("align", workspace_alignment));
  ir.set_attribute("min-legal-vector-width", std::to_string(32 * unit.lanes));
  ir.set_attribute("prefer-vector-width", std::to_string(32 * unit.lanes));

  for (u32 axis = 0; axis < 3; ++axis) group_counts[axis] = header_field(word, axis * sizeof(u64));
  group_ids = {ir.parameter(2), ir.parameter(4), ir.parameter(6)};
  trap_ = header_field(ir.pointer(), offsetof(LaunchHeader, trap));
  load_at_edge = header_field(ir.pointer(), offsetof(LaunchHeader, load_at_edge));
  store_at_edge = header_field(ir.pointer(), offsetof(LaunchHeader, store_at_edge));
  fuel_.emplace(ir, processor);
  for (Value& buffer : lane_buffers_) buffer = ir.slot(LLVMArrayType2(ir.integer(64), subgroup_size), 64);
  if (is_resumable_) reserve(sizeof(u32));

  for (SymbolId id = 0; id < arrays_.size(); ++id) {
    const Symbol& symbol = skeleton.symbols[id];
    const u64 size = size_of(symbol.type);
    const auto bind_array = [&](Value base) {
      arrays_[id] = codegen::make_array(ir, symbol, id, base, ir.word(symbol.length));
    };
    if (id < accumulators.size()) {
      bind_parameter(id, accumulators[id].has_value());
    } else if (symbol.kind == SymbolKind::Scalar) {
      scalars_[id] = is_resumable_ ? reserve(size) : ir.slot(ir.type(symbol.type));
      // The last vector of a region may skip the write, so it is live from the start.
      if (!is_resumable_) write_scalar(id, ir.constant(ir.type(symbol.type), 0));
    } else if (symbol.kind == SymbolKind::Table) {
      bind_array(codegen::add_table(ir, symbol, 0));
    } else if (symbol.kind == SymbolKind::Shared) {
      bind_array(reserve(symbol.length * size, array_margin * size));
      arrays_[id].is_exclusive = ir.truth(true);
    } else if (symbol.kind == SymbolKind::Local && skeleton.spans_regions[id]) {
      const u32 copies = skeleton.workgroup_invocations() == 1 ? 1 : lower::padded_invocations(skeleton);
      bind_array(reserve(std::max(symbol.length, 1U) * size * copies));
    }
  }
}

Value Frame::header_field(codegen::IrType type, u64 offset) {
  const Value field = ir_.load(type, ir_.offset(ir_.parameter(0), offset));
  ir_.annotate(field, "invariant.load", ir_.node({}));
  return field;
}

void Frame::bind_parameter(SymbolId id, bool is_accumulator) {
  const Symbol& symbol = skeleton_.symbols[id];
  const u64 argument = sizeof(LaunchHeader) + id * sizeof(Argument);
  const auto flag = [&](u64 field) { return ir_.resize(header_field(ir_.integer(8), argument + field), 1); };
  if (symbol.kind == SymbolKind::Scalar) {
    scalars_[id] = symbol.type == Type::Bool
                       ? flag(offsetof(Argument, value))
                       : header_field(ir_.type(symbol.type), argument + offsetof(Argument, value));
    return;
  }
  arrays_[id] = codegen::make_array(ir_, symbol, id,
                                    header_field(ir_.pointer(), argument + offsetof(Argument, address)),
                                    header_field(ir_.integer(32), argument + offsetof(Argument, value)));
  if (is_accumulator || symbol.may_have_copies)
    arrays_[id].is_exclusive = flag(offsetof(Argument, is_exclusive));
}

Value Frame::reserve(u64 bytes, u64 margin) {
  const u64 start = aligned(workspace_bytes_ + margin);
  workspace_bytes_ = aligned(start + bytes + margin);
  return ir_.offset(workspace(), start);
}

Frame::LocalArray Frame::local_array(SymbolId id, u32 width, Value first) {
  const Symbol& symbol = skeleton_.symbols[id];
  const u32 length = std::max(symbol.length, 1U);
  if (!skeleton_.spans_regions[id]) {
    const u64 bytes = u64{length} * size_of(symbol.type) * width;
    const bool fits_stack = stack_bytes_ + bytes <= most_stack_bytes;
    if (fits_stack) stack_bytes_ += bytes;
    const Value base = fits_stack ? ir_.slot(LLVMArrayType2(ir_.integer(8), bytes), 64) : reserve(bytes);
    return {codegen::make_array(ir_, symbol, id, base, ir_.word(symbol.length)), width};
  }
  Array array = arrays_[id];
  if (skeleton_.workgroup_invocations() == 1) return {array, 1};
  // Regions differ in width, so each subgroup has a block with room for the widest.
  const Value lane = ir_.binary(LLVMAnd, first, subgroup_size - 1);
  const Value block = ir_.binary(LLVMMul, ir_.binary(LLVMSub, first, lane), length);
  array.base = codegen::address_of(ir_, array, ir_.add(block, lane));
  return {array, subgroup_size};
}

Value Frame::item_buffer() {
  if (item_buffer_ == nullptr)
    item_buffer_ = ir_.slot(LLVMArrayType2(ir_.integer(64), most_stores_in_a_group * subgroup_size), 64);
  return item_buffer_;
}

Value Frame::room_of_a_loop_nest(u32 which, u64 bytes) {
  if (which == nest_offsets_.size()) {
    nest_offsets_.push_back(workspace_bytes_);
    workspace_bytes_ = aligned(workspace_bytes_ + bytes);
  }
  return ir_.offset(workspace(), nest_offsets_[which]);
}

Value Frame::read_scalar(SymbolId id) {
  if (LLVMTypeOf(scalars_[id]) != ir_.pointer()) return scalars_[id];
  return ir_.load(ir_.type(skeleton_.symbols[id].type), scalars_[id]);
}

void Frame::write_scalar(SymbolId id, Value value) { ir_.store(value, scalars_[id]); }

void Frame::zero_shared_arrays() {
  for (SymbolId id = 0; id < arrays_.size(); ++id) {
    const Symbol& symbol = skeleton_.symbols[id];
    if (!skeleton_.starts_zeroed[id]) continue;
    LLVMBuildMemSet(ir_.builder(), arrays_[id].base, ir_.constant(ir_.integer(8), 0),
                    ir_.wide(u64{symbol.length} * size_of(symbol.type)), workspace_alignment);
  }
}

void Frame::report_trap(u32 number) {
  LLVMSetOrdering(ir_.store(ir_.word(number + 1), trap_, sizeof(u32)), LLVMAtomicOrderingMonotonic);
}

}  // namespace lockstep::cpu
