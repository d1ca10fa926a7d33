#include "backends/llvm/half_floats.h"

namespace lockstep::codegen {
namespace {

constexpr u64 extra_fraction_bits = 23 - 10;
constexpr u64 extra_bias = u64{127 - 15} << 23;
constexpr u64 half_sign = 0x8000;
constexpr u64 half_infinity = 0x7C00;
constexpr u64 smallest_normal_half = 0x400;

// From 0.5 to 1, neighbouring `f32`s lie as far apart as subnormal `f16`s do.
constexpr double subnormal_origin = 0.5;
constexpr u64 subnormal_origin_bits = 0x3F00'0000;

}  // namespace

Value widen_half(Ir& ir, Value bits) {
  const IrType single = ir.type(Type::F32);
  if (ir.converts_halves) {
    // Without the fence LLVM narrows later ops to `half`, and calls `fmaxf` for a choice between two.
    const Value half = ir.cast(LLVMBitCast, bits, LLVMHalfTypeInContext(ir.context()));
    return ir.intrinsic("arithmetic.fence", {ir.cast(LLVMFPExt, half, single)});
  }

  const Value word = ir.resize(bits, 32);
  const Value size = ir.binary(LLVMAnd, word, half_sign - 1);
  const Value bias = ir.select(ir.compare(LLVMIntUGE, size, half_infinity),
                               ir.constant_like(word, 2 * extra_bias), ir.constant_like(word, extra_bias));
  const Value normal = ir.add(ir.binary(LLVMShl, size, extra_fraction_bits), bias);
  const Value shifted = ir.cast(LLVMBitCast, ir.binary(LLVMOr, size, subnormal_origin_bits), single);
  const Value subnormal =
      ir.as_integer(ir.binary(LLVMFSub, shifted, ir.real_like(shifted, subnormal_origin)));
  const Value magnitude = ir.select(ir.compare(LLVMIntULT, size, smallest_normal_half), subnormal, normal);
  const Value sign = ir.binary(LLVMShl, ir.binary(LLVMAnd, word, half_sign), 16);
  return ir.cast(LLVMBitCast, ir.binary(LLVMOr, magnitude, sign), single);
}

Value narrow_to_half(Ir& ir, Value single) {
  if (ir.converts_halves)
    return ir.as_integer(ir.cast(LLVMFPTrunc, single, LLVMHalfTypeInContext(ir.context())));

  const Value absolute = ir.intrinsic("fabs", {single});
  const Value rebiased = ir.binary(LLVMSub, ir.as_integer(absolute), extra_bias);
  const Value is_odd = ir.binary(LLVMAnd, ir.binary(LLVMLShr, rebiased, extra_fraction_bits), 1);
  const Value almost_half = ir.binary(LLVMAdd, is_odd, (u64{1} << (extra_fraction_bits - 1)) - 1);
  const Value rounded = ir.binary(LLVMLShr, ir.add(rebiased, almost_half), extra_fraction_bits);
  const Value normal = ir.intrinsic("umin", {rounded, ir.constant_like(rounded, half_infinity)});
  const Value shifted = ir.binary(LLVMFAdd, absolute, ir.real_like(single, subnormal_origin));
  const Value subnormal = ir.binary(LLVMSub, ir.as_integer(shifted), subnormal_origin_bits);
  const Value magnitude =
      ir.select(ir.compare(LLVMRealOLT, absolute, ir.real_like(single, 0x1p-14)), subnormal, normal);
  const Value sign = ir.binary(LLVMAnd, ir.binary(LLVMLShr, ir.as_integer(single), 16), half_sign);
  return ir.resize(ir.binary(LLVMOr, magnitude, sign), 16);
}

}  // namespace lockstep::codegen
