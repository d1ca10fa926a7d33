#include "backends/llvm/memory.h"

#include "backends/llvm/arithmetic.h"

namespace lockstep::codegen {
namespace {

// Atomics order nothing but their own element.
constexpr LLVMAtomicOrdering relaxed = LLVMAtomicOrderingMonotonic;

LLVMAtomicRMWBinOp update_of(Op op, bool has_sign) {
  if (op == Op::AtomicAdd) return LLVMAtomicRMWBinOpAdd;
  if (op == Op::AtomicMin) return has_sign ? LLVMAtomicRMWBinOpMin : LLVMAtomicRMWBinOpUMin;
  if (op == Op::AtomicMax) return has_sign ? LLVMAtomicRMWBinOpMax : LLVMAtomicRMWBinOpUMax;
  if (op == Op::AtomicAnd) return LLVMAtomicRMWBinOpAnd;
  if (op == Op::AtomicOr) return LLVMAtomicRMWBinOpOr;
  if (op == Op::AtomicXor) return LLVMAtomicRMWBinOpXor;
  if (op == Op::AtomicExchange) return LLVMAtomicRMWBinOpXchg;
  throw InternalError("not an atomic update");
}

Value locked_atomic(Ir& ir, const Array& array, Op op, Value address, Value a, Value b) {
  if (op == Op::AtomicLoad || op == Op::AtomicStore) {
    const u32 size = size_of(array.element);
    const Value access =
        op == Op::AtomicLoad ? ir.load(ir.type(array.element), address, size) : ir.store(a, address, size);
    LLVMSetOrdering(tagged(ir, array, access), relaxed);
    return op == Op::AtomicLoad ? access : nullptr;
  }
  if (op == Op::AtomicCas) {
    const Value pair = LLVMBuildAtomicCmpXchg(ir.builder(), address, a, b, relaxed, relaxed, 0);
    return LLVMBuildExtractValue(ir.builder(), tagged(ir, array, pair), 0, "");
  }
  return tagged(
      ir, array,
      LLVMBuildAtomicRMW(ir.builder(), update_of(op, is_signed(array.element)), address, a, relaxed, 0));
}

}  // namespace

Array make_array(Ir& ir, const Symbol& symbol, SymbolId id, Value base, Value length) {
  return {base, length, symbol.type, symbol.kind, ir.alias_tag(id)};
}

Value add_table(Ir& ir, const Symbol& table, u32 address_space) {
  std::string bytes(reinterpret_cast<const char*>(table.contents.data()), table.contents.size());
  bytes.resize(bytes.size() / 8 * 8 + 8);
  const Value contents = LLVMConstStringInContext2(ir.context(), bytes.data(), bytes.size(), 1);
  const Value global = LLVMAddGlobalInAddressSpace(ir.module(), LLVMTypeOf(contents), "table", address_space);
  LLVMSetInitializer(global, contents);
  LLVMSetGlobalConstant(global, 1);
  LLVMSetLinkage(global, LLVMInternalLinkage);
  LLVMSetAlignment(global, 16);
  return global;
}

Value address_of(Ir& ir, const Array& array, Value index) {
  const bool is_plain = array.widen == nullptr || LLVMIsConstant(index) != 0;
  return ir.offset(array.base, ir.type(array.element),
                   is_plain ? ir.resize(index, 64) : array.widen(ir, index));
}

Value tagged(Ir& ir, const Array& array, Value instruction) {
  ir.annotate(instruction, "tbaa", array.alias_tag);
  if (array.is_read_only() && LLVMIsALoadInst(instruction) != nullptr &&
      LLVMGetOrdering(instruction) != relaxed) {
    ir.annotate(instruction, "invariant.load", ir.node({}));
  }
  return instruction;
}

Value access_condition(Ir& ir, const Array& array, Value index, Value guard, bool is_in_bounds) {
  if (is_in_bounds) return guard;
  const u32 lanes = Ir::lanes_of(index);
  return ir.both(guard,
                 ir.compare(LLVMIntULT, index, lanes == 0 ? array.length : ir.splat(array.length, lanes)));
}

Value load_if(Ir& ir, const Array& array, Value index, Value condition) {
  const auto load = [&](Value at) {
    const Value stored = ir.load(ir.type(array.element), address_of(ir, array, at), size_of(array.element));
    return from_element(ir, array.element, tagged(ir, array, stored));
  };
  // An array always has room for a first element, which saves the branch.
  if (!array.is_buffer()) return ir.or_zero(condition, load(ir.or_zero(condition, index)));
  return ir.choose(
      condition, [&] { return load(index); },
      [&] { return ir.constant(ir.type(value_type(array.element)), 0); }, Odds::Likely);
}

void store_if(Ir& ir, const Array& array, Value index, Value value, Value condition) {
  const auto store = [&] {
    const Value stored = to_element(ir, array.element, value, array.is_buffer());
    tagged(ir, array, ir.store(stored, address_of(ir, array, index), size_of(array.element)));
  };
  ir.when(condition, store, Odds::Likely);
}

Value updated_element(Ir& ir, Op op, Type type, Value old, Value a, Value b) {
  if (op == Op::AtomicExchange || op == Op::AtomicStore) return a;
  if (op == Op::AtomicCas) return ir.select(ir.compare(LLVMIntEQ, old, a), b, old);
  return combine(ir, *combining_op(op), type, old, a);
}

Value atomic_if(Ir& ir, const Array& array, Op op, Value index, Value a, Value b, Value condition,
                bool is_locked) {
  const bool has_result = op != Op::AtomicStore;
  const auto update = [&] {
    if (is_locked) return locked_atomic(ir, array, op, address_of(ir, array, index), a, b);
    const Value old = has_result ? load_if(ir, array, index, nullptr) : nullptr;
    if (op != Op::AtomicLoad)
      store_if(ir, array, index, updated_element(ir, op, array.element, old, a, b), nullptr);
    return old;
  };
  const auto skip = [&] { return has_result ? ir.constant(ir.type(array.element), 0) : nullptr; };
  return ir.choose(condition, update, skip, Odds::Likely);
}

}  // namespace lockstep::codegen
