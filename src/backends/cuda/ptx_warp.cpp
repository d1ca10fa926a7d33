#include "backends/cuda/ptx_warp.h"

#include "backends/llvm/arithmetic.h"

namespace lockstep::cuda {
namespace {

using codegen::Ir;
using codegen::Value;

constexpr u32 whole_warp = ~u32{0};
constexpr u32 first_architecture_with_redux = 80;

// `mode` is one of PTX's: `idx`, `bfly` or `up`.
Value exchange(Ir& ir, const std::string& mode, Value value, Value lane) {
  const auto exchange_word = [&](Value bits) {
    return ir.intrinsic("nvvm.shfl.sync." + mode + ".i32", {},
                        {ir.word(whole_warp), ir.resize(bits, 32), lane, ir.word(mode == "up" ? 0 : 31)});
  };
  const Value bits = ir.as_integer(value);
  Value result = ir.resize(exchange_word(bits), Ir::bits_of(bits));
  if (Ir::bits_of(bits) == 64) {
    const Value upper = ir.resize(exchange_word(ir.binary(LLVMLShr, bits, 32)), 64);
    result = ir.binary(LLVMOr, result, ir.binary(LLVMShl, upper, 32));
  }
  return ir.bitcast(result, LLVMTypeOf(value));
}

Value ballot(Ir& ir, Value condition) {
  return ir.intrinsic("nvvm.vote.ballot.sync", {}, {ir.word(whole_warp), condition});
}

Value reduce(Ir& ir, u32 architecture, Op op, Type type, Value value) {
  if (type == Type::Bool) {
    if (op == Op::Xor) return ir.resize(ir.intrinsic("ctpop", {ballot(ir, value)}), 1);
    return ir.intrinsic(op == Op::And ? "nvvm.vote.all.sync" : "nvvm.vote.any.sync", {},
                        {ir.word(whole_warp), value});
  }
  if (architecture >= first_architecture_with_redux && is_integer(type) && size_of(type) == 4) {
    std::string name(info(op).name);
    name[0] = static_cast<char>(name[0] - 'A' + 'a');
    const bool is_unsigned_order = (op == Op::Min || op == Op::Max) && !is_signed(type);
    return ir.intrinsic(std::string(is_unsigned_order ? "nvvm.redux.sync.u" : "nvvm.redux.sync.") + name, {},
                        {value, ir.word(whole_warp)});
  }
  for (u32 distance = subgroup_size / 2; distance > 0; distance /= 2) {
    value = codegen::combine(ir, op, type, value, exchange(ir, "bfly", value, ir.word(distance)));
  }
  return value;
}

Value sum_of_lower_lanes(Ir& ir, Type type, Value value, Value lane) {
  Value sum = value;
  for (u32 distance = 1; distance < subgroup_size; distance *= 2) {
    const Value longer = codegen::combine(ir, Op::Add, type, sum, exchange(ir, "up", sum, ir.word(distance)));
    sum = ir.select(ir.compare(LLVMIntUGE, lane, distance), longer, sum);
  }
  if (!is_float(type)) return ir.binary(LLVMSub, sum, value);
  return ir.or_zero(ir.compare(LLVMIntNE, lane, u64{0}), exchange(ir, "up", sum, ir.word(1)));
}

}  // namespace

Value warp_op(Ir& ir, u32 architecture, Op op, Type type, Value operand, Value source_lane, Value own_lane) {
  if (op == Op::SubgroupBarrier) {
    ir.intrinsic("nvvm.bar.warp.sync", {}, {ir.word(whole_warp)});
    return nullptr;
  }
  if (op == Op::Ballot) return ballot(ir, operand);
  if (op == Op::SubgroupPrefixAdd) return sum_of_lower_lanes(ir, type, operand, own_lane);
  if (op != Op::Shuffle) return reduce(ir, architecture, *combining_op(op), type, operand);
  return ir.or_zero(ir.compare(LLVMIntULT, source_lane, subgroup_size),
                    exchange(ir, "idx", operand, source_lane));
}

}  // namespace lockstep::cuda
