#include "backends/cpu/lanes.h"

#include "backends/llvm/arithmetic.h"

namespace lockstep::cpu {
namespace {

// Lane i takes lane i - `distance`, or else `filler`.
Value shifted_up(Ir& ir, Value vector, u32 distance, u64 filler) {
  const u32 lanes = Ir::lanes_of(vector);
  return ir.shuffle(vector, ir.constant_like(vector, filler), lanes,
                    [&](u32 i) { return i >= distance ? i - distance : lanes + i; });
}

Value shuffle(Ir& ir, Value vector, Value source) {
  const u32 lanes = Ir::lanes_of(vector);
  if (lanes == 0) return ir.or_zero(ir.compare(LLVMIntEQ, source, u64{0}), vector);
  const Value is_present = ir.compare(LLVMIntULT, source, lanes);
  const Value wrapped = ir.binary(LLVMAnd, source, lanes - 1);
  if (Ir::lanes_of(source) == 0) return ir.or_zero(is_present, ir.lane(vector, wrapped));
  if (LLVMIsAConstantDataVector(wrapped) != nullptr) {
    return ir.or_zero(is_present, ir.shuffle(vector, vector, lanes, [&](u32 i) {
      return static_cast<u32>(LLVMConstIntGetZExtValue(LLVMGetAggregateElement(wrapped, i)));
    }));
  }

  // Where the sources turn out to be constants, LLVM makes one permutation of this.
  Value result = LLVMGetPoison(LLVMTypeOf(vector));
  for (u32 i = 0; i < lanes; ++i) {
    result = LLVMBuildInsertElement(ir.builder(), result, ir.lane(vector, ir.lane(wrapped, ir.word(i))),
                                    ir.word(i), "");
  }
  return ir.or_zero(is_present, result);
}

}  // namespace

Value mask_bits(Ir& ir, Value mask) {
  return ir.resize(Ir::lanes_of(mask) == 0 ? mask : ir.bitcast(mask, ir.integer(Ir::lanes_of(mask))), 32);
}

Value any_lane(Ir& ir, Value mask) { return ir.compare(LLVMIntNE, mask_bits(ir, mask), u64{0}); }

Value all_lanes(Ir& ir, Value mask) {
  if (mask == nullptr) return nullptr;
  return ir.compare(LLVMIntEQ, mask_bits(ir, mask), (u64{1} << Ir::lanes_of(mask)) - 1);
}

Value first_active(Ir& ir, Value vector, Value mask) {
  return ir.lane(vector,
                 mask == nullptr ? ir.word(0) : ir.intrinsic("cttz", {mask_bits(ir, mask), ir.truth(true)}));
}

Value reduce(Ir& ir, Op op, Type type, Value vector) {
  if (Ir::lanes_of(vector) == 0) return vector;
  if (type == Type::Bool) {
    if (op != Op::Xor) return op == Op::And ? all_lanes(ir, vector) : any_lane(ir, vector);
    return ir.resize(ir.intrinsic("ctpop", {mask_bits(ir, vector)}), 1);
  }
  for (u32 half = Ir::lanes_of(vector) / 2; half > 0; half /= 2) {
    const Value lower = ir.shuffle(vector, vector, half, [](u32 i) { return i; });
    const Value upper = ir.shuffle(vector, vector, half, [&](u32 i) { return half + i; });
    vector = codegen::combine(ir, op, type, lower, upper);
  }
  return ir.lane(vector, ir.word(0));
}

Value sums_of_lower_lanes(Ir& ir, Type type, Value vector) {
  if (Ir::lanes_of(vector) == 0) return ir.constant_like(vector, 0);
  Value sums = vector;
  for (u32 distance = 1; distance < Ir::lanes_of(vector); distance *= 2) {
    sums =
        codegen::combine(ir, Op::Add, type, sums, shifted_up(ir, sums, distance, identity_of(Op::Add, type)));
  }
  return is_float(type) ? shifted_up(ir, sums, 1, 0) : ir.binary(LLVMSub, sums, vector);
}

Value subgroup_op(Ir& ir, Op op, Type type, Value operand, Value source_lane) {
  if (op == Op::SubgroupBarrier) return nullptr;
  if (op == Op::Ballot) return mask_bits(ir, operand);
  if (op == Op::Shuffle) return shuffle(ir, operand, source_lane);
  if (op == Op::SubgroupPrefixAdd) return sums_of_lower_lanes(ir, type, operand);
  return reduce(ir, *combining_op(op), type, operand);
}

}  // namespace lockstep::cpu
