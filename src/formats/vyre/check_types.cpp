#include <fmt/core.h>

#include "formats/vyre/check.h"

namespace lockstep::vyre {
namespace {

using enum TypeTag;

template <class... Types>
bool is(TypeTag type, Types... any) {
  return ((type == any) || ...);
}

/// The number of the rule that these operands break, or 0.
u32 arithmetic_rule(BinOp op, TypeTag left, TypeTag right) {
  const bool saturates = op >= BinOp::SaturatingAdd && op <= BinOp::SaturatingMul;
  for (const TypeTag type : {left, right}) {
    if (is(type, U64, I64)) return 84;
    if (saturates && !may_be(type, U32)) return 85;
    if (op == BinOp::AbsDiff && type == I32) return 86;
    if (type == Bool) return 87;
  }
  return left != right && is(left, U32, I32, F32) && is(right, U32, I32, F32) ? 88 : 0;
}

std::pair<TypeTag, u32> binary_type_and_rule(BinOp op, TypeTag left, TypeTag right) {
  const auto both_may_be = [&](auto... types) { return may_be(left, types...) && may_be(right, types...); };
  switch (op) {
    case BinOp::Add:
    case BinOp::Sub:
    case BinOp::Mul:
    case BinOp::Div:
    case BinOp::Min:
    case BinOp::Max:
    case BinOp::SaturatingAdd:
    case BinOp::SaturatingSub:
    case BinOp::SaturatingMul: {
      const u32 rule = arithmetic_rule(op, left, right);
      if (left == right) return {left, rule};
      return {differ(left, right) ? U32 : Unknown, rule};
    }
    case BinOp::AbsDiff: return {U32, arithmetic_rule(op, left, right)};
    case BinOp::Mod:
      if (!both_may_be(U32, I32)) return {U32, 89};
      return {U32, differ(left, right) ? 90 : 0};
    case BinOp::BitAnd:
    case BinOp::BitOr:
    case BinOp::BitXor:
      if (!may_be(left, U32, I32)) return {U32, 91};
      if (!may_be(right, U32, I32)) return {U32, 92};
      return {U32, differ(left, right) ? 93 : 0};
    case BinOp::Shl:
    case BinOp::Shr:
    case BinOp::RotateLeft:
    case BinOp::RotateRight: return {U32, both_may_be(U32) ? 0 : 94};
    case BinOp::And:
    case BinOp::Or: return {Bool, both_may_be(U32, Bool) ? 0 : 95};
    case BinOp::Eq:
    case BinOp::Ne:
    case BinOp::Lt:
    case BinOp::Gt:
    case BinOp::Le:
    case BinOp::Ge: return {Bool, differ(left, right) ? 96 : 0};
    case BinOp::Shuffle:
    case BinOp::Ballot:
    case BinOp::WaveReduce:
    case BinOp::WaveBroadcast: return {U32, 97};
    case BinOp::WrappingAdd:
    case BinOp::WrappingSub:
    case BinOp::MulHigh: break;
  }
  return {U32, 0};
}

std::pair<TypeTag, u32> unary_type_and_rule(UnOp op, TypeTag operand) {
  if (op == UnOp::Negate && operand == I32) return {operand, 98};
  if (op == UnOp::Negate) return {operand, may_be(operand, U32, F32) ? 0 : 99};
  if (op == UnOp::LogicalNot) return {Bool, may_be(operand, U32, Bool) ? 0 : 100};
  if (op <= UnOp::ReverseBits) return {operand, may_be(operand, U32, I32, U64) ? 0 : 101};
  if (op >= UnOp::Unpack4Low && op <= UnOp::Unpack8High)
    return {Unknown, may_be(operand, U32, I32) ? 0 : 103};
  return {op >= UnOp::IsNan && op <= UnOp::IsFinite ? Bool : F32, may_be(operand, F32) ? 0 : 102};
}

bool may_cast(TypeTag from, TypeTag to) {
  const auto is_whole = [](TypeTag type) { return is(type, U8, U16, U32, U64, I8, I16, I32, I64, Bool); };
  return !differ(from, to) || (is_whole(from) && is_whole(to)) ||
         (is(from, U32, I32, Bool) && is(to, F32, Vec2U32, Vec4U32)) ||
         (from == F32 && is(to, U32, I32, Bool, F16, BF16)) || (is(from, F16, BF16) && to == F32) ||
         (is(from, U64, Vec4U32) && to == Vec2U32) ||
         (is(from, Vec2U32, Vec4U32) && is(to, U32, I32, U64, Bool));
}

}  // namespace

Typing type_of_binary(BinOp op, TypeTag left, TypeTag right) {
  const auto [type, rule] = binary_type_and_rule(op, left, right);
  if (rule == 0) return {type};
  return {type, Violation{rule, fmt::format("has the BinOp {} of {} and {}", name_of(op), name_of(left),
                                            name_of(right))}};
}

Typing type_of_unary(UnOp op, TypeTag operand) {
  const auto [type, rule] = unary_type_and_rule(op, operand);
  if (rule == 0) return {type};
  return {type, Violation{rule, fmt::format("has the UnOp {} of {}", name_of(op), name_of(operand))}};
}

Typing type_of_cast(TypeTag target, TypeTag operand) {
  if (may_cast(operand, target)) return {target};
  return {target, Violation{target == Bytes ? 23U : 12U,
                            fmt::format("casts {} to {}", name_of(operand), name_of(target))}};
}

bool may_store(TypeTag element, TypeTag value) {
  const auto go_together = [](TypeTag a, TypeTag b) {
    return (a == U32 && is(b, I32, Bool, Bytes)) || (a == U64 && b == I64);
  };
  return !differ(element, value) || go_together(element, value) || go_together(value, element);
}

}  // namespace lockstep::vyre
