#include "backends/vulkan/spirv_arithmetic.h"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>
#include <bit>

#include "backends/vulkan/spirv_rows.h"
#include "ir/evaluate.h"
#include "ir/ssa.h"
#include "lower/predicate.h"

namespace lockstep::vulkan {
namespace {

using enum spv::Op;

bool may_lose_a_zero(Op op) {
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Div || op == Op::Fma;
}

/// Whether the op may move its first operand by an odd number of bytes, as some step of any byte swap does.
bool may_swap_bytes(Op op, Type type, std::optional<u64> first, std::optional<u64> second) {
  if (op == Op::Shl || op == Op::Shr || op == Op::Rotl || op == Op::Rotr)
    return !first && second.value_or(8) % 16 == 8;
  const u64 factor = second.value_or(first.value_or(0));
  return is_integer(type) && (op == Op::Mul || op == Op::DivUnchecked) && std::has_single_bit(factor) &&
         std::countr_zero(factor) % 16 == 8;
}

/// Whether a 32-bit constant lies within 2 of where 8-bit or 16-bit integers end, with or without a sign.
bool is_near_a_narrow_limit(std::optional<u64> constant) {
  const i64 magnitude = std::abs(i64{static_cast<i32>(constant.value_or(0))});
  return std::ranges::any_of(std::array{1 << 7, 1 << 8, 1 << 15, 1 << 16},
                             [&](i64 limit) { return std::abs(magnitude - limit) <= 2; });
}

/// The ops that need no routine, at one type.
class Instructions {
 public:
  Instructions(Module& module, Type type, const Profile& profile, const Arithmetic::HiddenZero& hidden_zero)
      : m_(module),
        profile_(profile),
        hidden_zero_(hidden_zero),
        type_(type),
        is_float_(is_float(type)),
        is_signed_(is_signed(type)),
        bits_(bit_width(type)) {}

  Id emit(Op op, Type result, Id a, Id b, Id c) {
    switch (op) {
      case Op::Add: return is_float_ ? float_op(OpFAdd, {a, b}) : m_.add(a, b);
      case Op::Sub: return is_float_ ? float_op(OpFSub, {a, b}) : subtract(a, b);
      case Op::Mul: return is_float_ ? float_op(OpFMul, {a, b}) : m_.binary(OpIMul, a, b);
      case Op::Div: return float_op(OpFDiv, {a, b});
      case Op::DivUnchecked: return m_.binary(OpUDiv, a, b);
      case Op::RemUnchecked: return m_.binary(OpUMod, a, b);
      case Op::Unlikely: return a;
      case Op::Neg: return is_float_ ? m_.binary(OpBitwiseXor, a, m_.like(a, sign_bit())) : negate(a);
      case Op::And: return m_.binary(bits_ == 1 ? OpLogicalAnd : OpBitwiseAnd, a, b);
      case Op::Or: return m_.binary(bits_ == 1 ? OpLogicalOr : OpBitwiseOr, a, b);
      case Op::Xor: return m_.binary(bits_ == 1 ? OpLogicalNotEqual : OpBitwiseXor, a, b);
      case Op::BitNot:
      case Op::Not: return m_.invert(a);
      case Op::Shl: return shift(OpShiftLeftLogical, a, b);
      case Op::Shr: return shift(is_signed_ ? OpShiftRightArithmetic : OpShiftRightLogical, a, b);
      case Op::Eq: return bits_ == 1 ? m_.compare(OpLogicalEqual, a, b) : compare(OpIEqual, a, b);
      case Op::Ne: return bits_ == 1 ? m_.compare(OpLogicalNotEqual, a, b) : compare(OpINotEqual, a, b);
      case Op::Lt: return less(a, b);
      case Op::Le: return m_.invert(less(b, a));
      case Op::Gt: return emit(Op::Lt, result, b, a, 0);
      case Op::Ge: return emit(Op::Le, result, b, a, 0);
      case Op::Select: return choose(a, b, c);
      case Op::Min: return smaller(a, b);
      case Op::Max: return larger(a, b);
      case Op::Abs: return magnitude(a);
      case Op::MulHi: return upper_product(a, b);
      case Op::Rotl: return rotate(a, b, opposite(b));
      case Op::Rotr: return rotate(a, opposite(b), b);
      case Op::Popcount: return count_ones(a);
      case Op::Clz: return trailing_zeros(m_.op(OpBitReverse, m_.type_of(a), {a}));
      case Op::Ctz: return trailing_zeros(a);
      case Op::ReverseBits: return m_.op(OpBitReverse, m_.type_of(a), {a});
      case Op::Fma: return float_op(GLSLstd450Fma, {a, b, c});
      case Op::Sqrt: return float_op(GLSLstd450Sqrt, {a});
      case Op::IsNan: return m_.below(infinity(), magnitude(a));
      case Op::IsInf: return m_.compare(OpIEqual, magnitude(a), infinity());
      case Op::IsFinite: return m_.below(magnitude(a), infinity());
      case Op::Convert: return convert(a, result);
      case Op::Bitcast: return a;
      case Op::Rem:
      case Op::Clamp:
      case Op::AbsDiff:
      case Op::AddSat:
      case Op::SubSat:
      case Op::MulSat:
      case Op::Floor:
      case Op::Ceil:
      case Op::Trunc:
      case Op::Round:
      case Op::RoundEven:
      case Op::FirstLane:
      case Op::Vote:
      case Op::CallRegion:
        // clang-format off
      LOCKSTEP_CASES(SOURCE) LOCKSTEP_CASES(VARIABLE) LOCKSTEP_CASES(MEMORY) LOCKSTEP_CASES(ATOMIC)
      LOCKSTEP_CASES(SUBGROUP) LOCKSTEP_CASES(CONTROL) break;
        // clang-format on
    }
    throw InternalError("an op has no instruction, expansion or routine");
  }

  Id hide(Id value, Id zero) {
    return m_.binary(OpBitwiseXor, value, m_.bits_of(value) == 64 ? m_.join(zero, zero) : zero);
  }

  Id canonical(Id a) {
    return m_.select(emit(Op::IsNan, Type::Bool, a, 0, 0), m_.like(a, canonical_nan(type_)), a);
  }

 private:
  u64 sign_bit() const { return u64{1} << (bits_ - 1); }
  Id infinity() { return m_.constant(bits_, type_ == Type::F32 ? 0x7F800000 : 0x7FF0000000000000); }

  // lavapipe 22.3 drops the mask, and then gets the low half of a 64-bit shift by the constant -32 wrong. It
  // finds constants of its own too.
  Id shift(spv::Op code, Id a, Id count) {
    const std::optional<u64> constant = m_.constant_value(count);
    if (constant) return m_.binary(code, a, m_.word(*constant & (bits_ - 1)));
    const Id masked = m_.masked(count, bits_ - 1);
    const bool hides = bits_ == 64 && !profile_.is_hardware;
    return m_.binary(code, a, hides ? hide(masked, hidden_zero_(Hiding::Value)) : masked);
  }

  // NVIDIA 580 recognises a magnitude by its negation. Its assembler drops one from `max(max(x, -y), z)`.
  Id subtract(Id a, Id b) {
    const bool hides = profile_.is_hardware && m_.constant_value(a) == 0;
    return m_.binary(OpISub, hides ? hide(a, hidden_zero_(Hiding::Value)) : a, b);
  }
  Id negate(Id a) { return subtract(m_.like(a, 0), a); }

  // NVIDIA 580 recognises a saturating sum or difference by its comparisons, and gets only 32-bit ones right.
  // It also takes `abs(x) < 0` for false, though the least integer is its own magnitude.
  Id compare(spv::Op code, Id a, Id b) {
    // To hide a constant costs nothing in a loop.
    Id& operand = m_.constant_value(a) ? a : b;
    const std::optional<u64> constant = m_.constant_value(operand);
    const bool tests_sign = code == OpSLessThan && constant && static_cast<i32>(*constant) <= 1;
    const bool is_risky = bits_ == 64 || is_near_a_narrow_limit(constant) || tests_sign;
    if (profile_.hides_comparisons || (profile_.is_hardware && is_risky)) {
      Id zero = hidden_zero_(code == OpIEqual || code == OpINotEqual ? Hiding::Equality : Hiding::Order);
      // Its id is a factor that no other comparison has.
      if (profile_.hides_comparisons) zero = m_.binary(OpIMul, zero, m_.word(zero));
      operand = hide(operand, zero);
    }
    return m_.compare(code, a, b);
  }

  // NVIDIA 580 recognises a three-way comparison by its results 1 and -1, and then fails to compile it.
  Id choose(Id condition, Id a, Id b) {
    const auto disguised = [&](Id value) {
      const u64 bits = m_.constant_value(value).value_or(0);
      const u32 width = m_.bits_of(value);
      const bool is_unit = width > 1 && (bits == 1 || bits == ~u64{0} >> (64 - width));
      return profile_.is_hardware && is_unit ? hide(value, hidden_zero_(Hiding::Unit)) : value;
    };
    const Id first = disguised(a);
    return m_.select(condition, first, disguised(b));
  }

  Id less(Id a, Id b) { return compare(is_signed_ ? OpSLessThan : OpULessThan, a, b); }
  Id smaller(Id a, Id b) { return m_.select(less(a, b), a, b); }
  Id larger(Id a, Id b) { return m_.select(less(a, b), b, a); }

  // NVIDIA 580 extends the sign of a `u16` whose bits it counts.
  Id count_ones(Id a) {
    return m_.op(OpBitCount, m_.type_of(a),
                 {profile_.is_hardware ? hide(a, hidden_zero_(Hiding::Order)) : a});
  }

  Id trailing_zeros(Id a) {
    const Id below_lowest_bit = m_.binary(OpISub, a, m_.word(1));
    return count_ones(m_.binary(OpBitwiseAnd, m_.invert(a), below_lowest_bit));
  }

  Id opposite(Id count) {
    const std::optional<u64> constant = m_.constant_value(count);
    return constant ? m_.word(-*constant & (bits_ - 1)) : m_.binary(OpISub, m_.like(count, 0), count);
  }

  Id rotate(Id a, Id left, Id right) {
    const Id upper = shift(OpShiftLeftLogical, a, left);
    return m_.binary(OpBitwiseOr, upper, shift(OpShiftRightLogical, a, right));
  }

  Id magnitude(Id a) {
    if (is_float_) return m_.masked(a, ~sign_bit());
    return is_signed_ ? larger(a, negate(a)) : a;
  }

  // Not `OpSConvert`: lavapipe 22.3 misjudges comparisons of its result with a constant.
  Id widen(Id a) {
    return is_signed_ ? m_.join(a, m_.binary(OpShiftRightArithmetic, a, m_.word(31))) : m_.resize(a, 64);
  }

  Id upper_product(Id a, Id b) {
    const Id wide = widen(a);
    return m_.high_word(m_.binary(OpIMul, wide, widen(b)));
  }

  Words as_floats(Words operands) {
    for (Id& operand : operands) operand = m_.op(OpBitcast, m_.real(bits_), {operand});
    return operands;
  }

  // Without the decoration drivers fuse and reassociate.
  Id precise(Id value) {
    m_.decorate(value, spv::Decoration::NoContraction);
    return value;
  }

  Id as_bits(Id value, u32 bits) { return m_.op(OpBitcast, m_.integer(bits), {precise(value)}); }

  Id float_op(spv::Op code, const Words& operands) {
    return as_bits(m_.op(code, m_.real(bits_), as_floats(operands)), bits_);
  }
  Id float_op(GLSLstd450 code, const Words& operands) {
    return as_bits(m_.extended(code, m_.real(bits_), as_floats(operands)), bits_);
  }

  Id convert(Id a, Type result) {
    const u32 bits = bit_width(result);
    if (result == type_) return a;
    if (result == Type::Bool) return compare(OpINotEqual, is_float_ ? magnitude(a) : a, m_.like(a, 0));
    if (type_ == Type::Bool)
      return choose(a, m_.constant(bits, evaluate(Op::Convert, type_, result, 1)), m_.constant(bits, 0));
    if (is_float_) return as_bits(m_.op(OpFConvert, m_.real(bits), as_floats({a})), bits);
    return bits > bits_ ? widen(a) : m_.resize(a, bits);
  }

  Module& m_;
  const Profile& profile_;
  const Arithmetic::HiddenZero& hidden_zero_;
  Type type_;
  bool is_float_;
  bool is_signed_;
  u32 bits_;
};

class RoutineEmitter final : public RowEmitter {
 public:
  RoutineEmitter(Module& target, Arithmetic& arithmetic, const ProgramData& routine)
      : RowEmitter(target, routine), arithmetic_(arithmetic) {}

  Id emit_function(const lower::Routine& routine) {
    Words types;
    for (const Type type : routine.operands) types.push_back(module.integer(bit_width(type)));
    function_and_parameters_ = module.open_function(module.integer(bit_width(routine.result)), types);
    emit_rows();
    module.close_function(result_);
    return function_and_parameters_[0];
  }

 private:
  Id compute(const Row& row) override {
    if (row.op == Op::Scalar) return function_and_parameters_[1 + row.symbol()];
    return arithmetic_.emit(row.op, program.operand_type(row), row.type,
                            {operand(row, 0), operand(row, 1), operand(row, 2)}, Arithmetic::Place::Routine);
  }

  // The only access is the store of the result.
  Id perform(RowId /*id*/, const Row& row, Id /*condition*/) override {
    result_ = operand(row, 1);
    if (program.symbols[row.symbol()].type == Type::U8) result_ = module.is_nonzero(result_);
    return 0;
  }

  Arithmetic& arithmetic_;
  Words function_and_parameters_;
  Id result_ = 0;
};

}  // namespace

Id Arithmetic::emit(Op op, Type type, Type result, std::array<Id, 3> operands, Place place) {
  const Words given(operands.begin(), operands.begin() + std::ssize(info(op).operands));
  // Drivers fold constants by rules of their own, which the checks on opening a device do not see.
  if (std::ranges::all_of(given, [&](Id id) { return module_.constant_value(id).has_value(); })) {
    const auto bits = [&](std::size_t i) { return module_.constant_value(operands[i]).value_or(0); };
    const Op defined = op == Op::DivUnchecked ? Op::Div : (op == Op::RemUnchecked ? Op::Rem : op);
    return module_.constant(bit_width(result), evaluate(defined, type, result, bits(0), bits(1), bits(2)));
  }
  const bool is_bare = place == Place::Routine && lower::is_float_instruction(op, type, result);
  const auto routine = is_bare ? std::nullopt : lower::exact_float_routine(op, type, result, profile_.floats);
  if (routine) return call(*routine, given);
  if (profile_.folds_zeros && is_float(type) && may_lose_a_zero(op)) {
    // Not only literals: the driver finds constants of its own, as in the loops that it unrolls.
    const Id zero = module_.resize(hidden_zero(), bit_width(type));
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (module_.constant_value(given[i]).value_or(0) << (65 - bit_width(type)) == 0)
        operands[i] = module_.binary(OpBitwiseXor, given[i], zero);
    }
  }
  Instructions instructions(module_, type, profile_, hidden_zero_);
  if (op == Op::Bitcast && is_float(type) && place == Place::Kernel)
    return instructions.canonical(operands[0]);
  const Id value = instructions.emit(op, result, operands[0], operands[1], operands[2]);
  // NVIDIA 580 recognises a swap of two bytes, and miscompiles it.
  const bool hides =
      profile_.is_hardware && place == Place::Kernel &&
      may_swap_bytes(op, type, module_.constant_value(operands[0]), module_.constant_value(operands[1]));
  return hides ? instructions.hide(value, hidden_zero()) : value;
}

Id Arithmetic::call(const lower::Routine& routine, const Words& arguments) {
  Id& function = functions_[routine.function];
  if (function == 0) {
    const lower::Predicated code = lower::expand_ops(
        lower::without_predication(to_ssa(lower::routine_kernel(routine).data())), spirv_ops);
    function = RoutineEmitter(module_, *this, code.program).emit_function(routine);
  }
  Words operands = {function};
  operands.insert(operands.end(), arguments.begin(), arguments.end());
  return module_.op(OpFunctionCall, module_.integer(bit_width(routine.result)), operands);
}

Id Arithmetic::from_element(Type element, Id stored) {
  if (is_value(element)) return stored;
  // NVIDIA 580 has several faults with values that it knows to be narrow. Two `xor`s could cancel.
  const Id bits = module_.binary(OpBitwiseOr, module_.resize(stored, 32), hidden_zero());
  if (!is_signed(element)) return bits;
  const Id sign = module_.word(u64{1} << (bit_width(element) - 1));
  return module_.binary(OpISub, module_.binary(OpBitwiseXor, bits, sign), sign);
}

Id Arithmetic::to_element(Type element, Id value, bool is_seen_by_host) {
  if (is_float(element) && is_seen_by_host)
    value = Instructions(module_, element, profile_, hidden_zero_).canonical(value);
  return module_.resize(value, bit_width(element));
}

}  // namespace lockstep::vulkan
