#include "backends/llvm/arithmetic.h"

#include <lockstep/error.h>

#include <cmath>

#include "lower/speculation.h"

namespace lockstep::codegen {
namespace {

Value is_nan(Ir& ir, Value a) { return ir.compare(LLVMRealUNO, a, a); }

Value canonical_bits(Ir& ir, Type type, Value value, Value bits) {
  return ir.select(is_nan(ir, value), ir.constant_like(bits, canonical_nan(type)), bits);
}

class Arithmetic {
 public:
  Arithmetic(Ir& ir, Type type)
      : ir_(ir),
        type_(type),
        is_float_(is_float(type)),
        is_signed_(is_signed(type)),
        bits_(bit_width(type)) {}

  Value emit(Op op, Type result, Value a, Value b, Value c) {
    switch (op) {
      case Op::Add: return ir_.binary(is_float_ ? LLVMFAdd : LLVMAdd, a, b);
      case Op::Sub: return ir_.binary(is_float_ ? LLVMFSub : LLVMSub, a, b);
      case Op::Mul: return ir_.binary(is_float_ ? LLVMFMul : LLVMMul, a, b);
      case Op::Div: return ir_.binary(LLVMFDiv, a, b);
      case Op::DivUnchecked: return divide(a, b);
      case Op::RemUnchecked:
        if (divides_as_f64(b)) return ir_.binary(LLVMSub, a, ir_.binary(LLVMMul, divide(a, b), b));
        return ir_.binary(is_signed_ ? LLVMSRem : LLVMURem, a, b);
      case Op::Unlikely: return a;
      case Op::Neg: return (is_float_ ? LLVMBuildFNeg : LLVMBuildNeg)(ir_.builder(), a, "");
      case Op::And: return ir_.binary(LLVMAnd, a, b);
      case Op::Or: return ir_.binary(LLVMOr, a, b);
      case Op::Xor: return ir_.binary(LLVMXor, a, b);
      case Op::BitNot:
      case Op::Not: return ir_.invert(a);
      case Op::Shl: return ir_.binary(LLVMShl, a, shift_count(b));
      case Op::Shr: return ir_.binary(is_signed_ ? LLVMAShr : LLVMLShr, a, shift_count(b));
      case Op::Eq: return compare(LLVMRealOEQ, LLVMIntEQ, LLVMIntEQ, a, b);
      case Op::Ne: return compare(LLVMRealUNE, LLVMIntNE, LLVMIntNE, a, b);
      case Op::Lt: return less(a, b);
      case Op::Le: return compare(LLVMRealOLE, LLVMIntSLE, LLVMIntULE, a, b);
      case Op::Gt: return less(b, a);
      case Op::Ge: return compare(LLVMRealOGE, LLVMIntSGE, LLVMIntUGE, a, b);
      case Op::Select: return ir_.select(a, b, c);
      case Op::Min: return extreme(true, a, b);
      case Op::Max: return extreme(false, a, b);
      case Op::Abs: return magnitude(a);
      case Op::MulHi: return upper_product(a, b);
      case Op::AddSat: return ir_.intrinsic(is_signed_ ? "sadd.sat" : "uadd.sat", {a, b});
      case Op::SubSat: return ir_.intrinsic(is_signed_ ? "ssub.sat" : "usub.sat", {a, b});
      case Op::Rotl: return ir_.intrinsic("fshl", {a, a, shift_count(b)});
      case Op::Rotr: return ir_.intrinsic("fshr", {a, a, shift_count(b)});
      case Op::Popcount: return ir_.resize(ir_.intrinsic("ctpop", {a}), 32);
      case Op::Clz: return ir_.resize(ir_.intrinsic("ctlz", {a, ir_.truth(false)}), 32);
      case Op::Ctz: return ir_.resize(ir_.intrinsic("cttz", {a, ir_.truth(false)}), 32);
      case Op::ReverseBits: return ir_.intrinsic("bitreverse", {a});
      case Op::Fma: return ir_.intrinsic("fma", {a, b, c});
      case Op::Sqrt: return ir_.intrinsic("sqrt", {a});
      case Op::Floor: return ir_.intrinsic("floor", {a});
      case Op::Ceil: return ir_.intrinsic("ceil", {a});
      case Op::Trunc: return ir_.intrinsic("trunc", {a});
      case Op::Round: return round_away(a);
      case Op::RoundEven: return ir_.intrinsic("nearbyint", {a});
      case Op::IsNan: return is_nan(ir_, a);
      case Op::IsInf: return ir_.compare(LLVMRealOEQ, magnitude(a), ir_.real_like(a, HUGE_VAL));
      case Op::IsFinite: return ir_.compare(LLVMRealOLT, magnitude(a), ir_.real_like(a, HUGE_VAL));
      case Op::Convert: return convert(a, result);
      case Op::Bitcast:
        return ir_.cast(LLVMBitCast, is_float_ ? canonical_bits(ir_, type_, a, ir_.as_integer(a)) : a,
                        ir_.type(result));
      case Op::Rem:
      case Op::Clamp:
      case Op::AbsDiff:
      case Op::MulSat:
      case Op::FirstLane:
      case Op::Vote:
      case Op::CallRegion:
        // clang-format off
      LOCKSTEP_CASES(SOURCE) LOCKSTEP_CASES(VARIABLE) LOCKSTEP_CASES(MEMORY) LOCKSTEP_CASES(ATOMIC)
      LOCKSTEP_CASES(SUBGROUP) LOCKSTEP_CASES(CONTROL) break;
        // clang-format on
    }
    throw InternalError("an op has neither an instruction nor an expansion");
  }

 private:
  Value shift_count(Value count) { return ir_.resize(ir_.binary(LLVMAnd, count, bits_ - 1), bits_); }

  Value compare(LLVMRealPredicate real, LLVMIntPredicate with_sign, LLVMIntPredicate without, Value a,
                Value b) {
    return is_float_ ? ir_.compare(real, a, b) : ir_.compare(is_signed_ ? with_sign : without, a, b);
  }
  Value less(Value a, Value b) { return compare(LLVMRealOLT, LLVMIntSLT, LLVMIntULT, a, b); }

  Value magnitude(Value a) {
    if (is_float_) return ir_.intrinsic("fabs", {a});
    return is_signed_ ? ir_.intrinsic("abs", {a, ir_.truth(false)}) : a;
  }

  // LLVM's `minnum` leaves the order of the zeros open.
  Value extreme(bool is_min, Value a, Value b) {
    if (!is_float_)
      return ir_.intrinsic(std::string(is_signed_ ? "s" : "u") + (is_min ? "min" : "max"), {a, b});
    const Value ordered = ir_.select(is_min ? less(a, b) : less(b, a), a, b);
    const Value of_equals = ir_.binary(is_min ? LLVMOr : LLVMAnd, ir_.as_integer(a), ir_.as_integer(b));
    const Value either =
        ir_.select(ir_.compare(LLVMRealOEQ, a, b), ir_.bitcast(of_equals, LLVMTypeOf(a)), ordered);
    return ir_.select(is_nan(ir_, b), a, either);
  }

  // Vector units divide only floats. A quotient of 32-bit integers is never so close to the next integer
  // that an `f64` would round up to it.
  bool divides_as_f64(Value divisor) const {
    return Ir::lanes_of(divisor) != 0 && bits_ == 32 && LLVMIsConstant(divisor) == 0;
  }

  Value divide(Value a, Value b) {
    if (!divides_as_f64(b)) return ir_.binary(is_signed_ ? LLVMSDiv : LLVMUDiv, a, b);
    const Value quotient = ir_.binary(LLVMFDiv, convert(a, Type::F64), convert(b, Type::F64));
    return ir_.cast(is_signed_ ? LLVMFPToSI : LLVMFPToUI, quotient, ir_.integer(32));
  }

  Value upper_product(Value a, Value b) {
    const Value product =
        ir_.binary(LLVMMul, ir_.resize(a, 2 * bits_, is_signed_), ir_.resize(b, 2 * bits_, is_signed_));
    return ir_.resize(ir_.binary(LLVMLShr, product, bits_), bits_);
  }

  Value round_away(Value a) {
    const Value whole = ir_.intrinsic("trunc", {a});
    const Value goes_on =
        ir_.compare(LLVMRealOGE, magnitude(ir_.binary(LLVMFSub, a, whole)), ir_.real_like(a, 0.5));
    const Value step = ir_.intrinsic("copysign", {ir_.real_like(a, 1), a});
    return ir_.select(goes_on, ir_.binary(LLVMFAdd, whole, step), whole);
  }

  Value convert(Value a, Type result) {
    if (result == type_) return a;
    if (result == Type::Bool) return compare(LLVMRealUNE, LLVMIntNE, LLVMIntNE, a, ir_.constant_like(a, 0));
    if (!is_float(result))
      return is_float_ ? saturate(a, result) : ir_.resize(a, bit_width(result), is_signed_);
    if (is_float_) return ir_.cast(result == Type::F64 ? LLVMFPExt : LLVMFPTrunc, a, ir_.type(result));
    return ir_.cast(is_signed_ ? LLVMSIToFP : LLVMUIToFP, a, ir_.type(result));
  }

  // `llvm.fptosi.sat` means the same, but takes vectors apart.
  Value saturate(Value a, Type result) {
    const bool has_sign = is_signed(result);
    const u64 largest = all_ones(result) >> (has_sign ? 1 : 0);
    const double limit = std::ldexp(1.0, static_cast<int>(bit_width(result)) - (has_sign ? 1 : 0));
    Value whole = ir_.cast(has_sign ? LLVMFPToSI : LLVMFPToUI, a, ir_.type(result));
    whole = ir_.select(less(ir_.real_like(a, has_sign ? -limit : 0), a), whole,
                       ir_.constant_like(whole, ~largest));
    whole = ir_.select(ir_.compare(LLVMRealOGE, a, ir_.real_like(a, limit)),
                       ir_.constant_like(whole, largest), whole);
    return has_sign ? ir_.select(is_nan(ir_, a), ir_.constant_like(whole, 0), whole) : whole;
  }

  Ir& ir_;
  Type type_;
  bool is_float_;
  bool is_signed_;
  u32 bits_;
};

}  // namespace

Value arithmetic(Ir& ir, Op op, Type type, Type result, Value a, Value b, Value c) {
  return Arithmetic(ir, type).emit(op, result, a, b, c);
}

Value arithmetic(Ir& ir, const Row& row, Type type, Value a, Value b, Value c) {
  if (row.op == Op::Bitcast && lower::is_bare_instruction(row))
    return ir.cast(LLVMBitCast, a, ir.type(row.type));
  return arithmetic(ir, row.op, type, row.type, a, b, c);
}

Value from_element(Ir& ir, Type element, Value stored) {
  if (is_value(element)) return stored;
  if (!is_float(element)) return ir.resize(stored, 32, is_signed(element));
  // Without the fence LLVM narrows later ops to `half`, and calls `fmaxf` for a choice between two.
  const Value half = ir.cast(LLVMBitCast, stored, LLVMHalfTypeInContext(ir.context()));
  return ir.intrinsic("arithmetic.fence", {ir.cast(LLVMFPExt, half, ir.type(Type::F32))});
}

Value to_element(Ir& ir, Type element, Value value, bool is_seen_by_host) {
  if (!is_float(element)) return ir.resize(value, bit_width(element));
  if (is_value(element)) {
    if (!is_seen_by_host) return value;
    return ir.bitcast(canonical_bits(ir, element, value, ir.as_integer(value)), LLVMTypeOf(value));
  }
  const Value half = ir.cast(LLVMFPTrunc, value, LLVMHalfTypeInContext(ir.context()));
  return canonical_bits(ir, element, value, ir.as_integer(half));
}

}  // namespace lockstep::codegen
