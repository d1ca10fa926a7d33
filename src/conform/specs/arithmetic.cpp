// A spec for each arithmetic op at each of its types, made from the op table, with its laws.
#include <fmt/core.h>

#include "conform/samples.h"
#include "conform/specs/builtin.h"
#include "conform/specs/oracle.h"

namespace lockstep::conform {
namespace {

using Kind = Law::Kind;

/// Buffers hold no `bool`, so one is stored as a `u32`.
std::string kernel_text(std::span<const Type> operands, Type result, const std::string& expression) {
  std::string parameters;
  for (std::size_t i = 0; i < operands.size(); ++i)
    parameters += fmt::format("{}: {}, ", "abc"[i], name_of(operands[i]));
  if (result == Type::Bool)
    return fmt::format("kernel op({}r: out u32[1]) {{ r[0] = u32({}); }}", parameters, expression);
  return fmt::format("kernel op({}r: out {}[1]) {{ r[0] = {}; }}", parameters, name_of(result), expression);
}

std::string expression_text(const OpInfo& op) {
  if (op.notation == Notation::Infix) return fmt::format("a {} b", op.spelling);
  if (op.notation == Notation::Prefix) return fmt::format("{}a", op.spelling);
  return fmt::format("{}({})", op.spelling,
                     std::string_view("a, b, c").substr(0, 3 * op.operands.size() - 2));
}

std::vector<Law> laws_of(Op op, Type type) {
  const u64 one = small_value(type, is_float(type) ? 7 : 1);
  const bool is_exact = !is_float(type);
  std::vector<Law> laws;
  const auto holds = [&](std::initializer_list<Op> ops, Kind kind, u64 element = 0, Op other = Op::Const) {
    for (const Op listed : ops) {
      if (listed == op) laws.push_back({kind, element, other == Op::Const ? "" : spec_id(other, type)});
    }
  };

  if (info(op).is_commutative) laws.push_back({Kind::Commutative});
  holds({Op::And, Op::Or, Op::Xor, Op::Min, Op::Max}, Kind::Associative);
  holds({Op::Add, Op::And, Op::Or, Op::Xor, Op::Min, Op::Max}, Kind::Identity, identity_of(op, type));
  holds({Op::Sub, Op::AddSat, Op::SubSat, Op::Shl, Op::Shr, Op::Rotl, Op::Rotr}, Kind::Identity, 0);
  holds({Op::Mul, Op::Div, Op::MulSat}, Kind::Identity, one);
  holds({Op::And, Op::MulHi, Op::MulSat, Op::Rem}, Kind::Absorbing, 0);
  holds({Op::Or}, Kind::Absorbing, all_ones(type));
  holds(
      {Op::And, Op::Or, Op::Min, Op::Max, Op::Abs, Op::Floor, Op::Ceil, Op::Trunc, Op::Round, Op::RoundEven},
      Kind::Idempotent);
  holds({Op::Xor, Op::AbsDiff, Op::SubSat, Op::Rem, Op::Lt, Op::Gt}, Kind::SelfInverse, 0);
  holds({Op::Neg, Op::BitNot, Op::Not, Op::ReverseBits}, Kind::Involution);
  holds({Op::And}, Kind::Distributive, 0, Op::Xor);
  holds({Op::Or}, Kind::Distributive, 0, Op::And);
  holds({Op::Rotl}, Kind::Inverse, 0, Op::Rotr);
  if (is_exact) {
    holds({Op::Add, Op::Mul}, Kind::Associative);
    holds({Op::Mul}, Kind::Absorbing, 0);
    holds({Op::Sub}, Kind::SelfInverse, 0);
    holds({Op::Eq, Op::Le, Op::Ge}, Kind::SelfInverse, 1);
    holds({Op::Mul}, Kind::Distributive, 0, Op::Add);
    holds({Op::Min}, Kind::Distributive, 0, Op::Max);
    holds({Op::Add}, Kind::Inverse, 0, Op::Sub);
  }
  return laws;
}

Spec op_spec(const OpInfo& op, Type type) {
  std::vector<Type> operands;
  operands.reserve(op.operands.size());
  for (const char letter : op.operands) operands.push_back(type_of_letter(letter, type));
  const oracle::Function function = oracle::function_of(op.op, type);
  Spec spec = scalar_spec(spec_id(op.op, type),
                          kernel_text(operands, type_of_letter(op.result, type), expression_text(op)),
                          [=](u64 a, u64 b, u64 c) { return function(type, a, b, c); });
  spec.laws = laws_of(op.op, type);
  return spec;
}

void add_conversions(std::vector<Spec>& specs, Type from, Type to) {
  const std::array operands{from};
  const auto id = [](Op op, Type source, Type target) {
    return fmt::format("{}.{}", spec_id(op, source), name_of(target));
  };
  specs.push_back(scalar_spec(id(Op::Convert, from, to),
                              kernel_text(operands, to, fmt::format("{}(a)", name_of(to))),
                              [=](u64 a, u64, u64) { return oracle::convert(from, to, a); }));
  if (size_of(from) == 4 && size_of(to) == 8 && (is_integer(from) || is_float(to))) {
    const bool loses_sign = is_signed(from) && to == Type::U64;
    if (!loses_sign) specs.back().laws = {{Kind::Inverse, 0, id(Op::Convert, to, from)}};
  }
  if (from == Type::Bool || size_of(from) != size_of(to)) return;
  specs.push_back(scalar_spec(id(Op::Bitcast, from, to),
                              kernel_text(operands, to, fmt::format("bitcast<{}>(a)", name_of(to))),
                              [=](u64 a, u64, u64) { return canonical(to, canonical(from, a)); }));
}

/// What a compiler gets wrong by treating two ops as one: fusing, reassociating, or keeping a NaN's bits.
void add_float_pairs(std::vector<Spec>& specs, Type type) {
  const auto apply = [type](Op op, u64 a, u64 b = 0) { return oracle::compute(op, type, a, b); };
  const auto add = [&](std::string_view name, std::size_t count, Type result, const std::string& expression,
                       std::function<u64(u64, u64, u64)> function) {
    specs.push_back(scalar_spec(fmt::format("{}.{}", name, name_of(type)),
                                kernel_text(std::vector(count, type), result, expression),
                                std::move(function)));
  };
  const Type bits = unsigned_type(type);
  add("unfused", 2, type, "a * a + b",
      [=](u64 a, u64 b, u64) { return apply(Op::Add, apply(Op::Mul, a, a), b); });
  add("unreassociated", 2, type, "(a + b) - b",
      [=](u64 a, u64 b, u64) { return apply(Op::Sub, apply(Op::Add, a, b), b); });
  add("self_difference", 1, type, "a - a", [=](u64 a, u64, u64) { return apply(Op::Sub, a, a); });
  add("self_equality", 1, Type::Bool, "a == a", [=](u64 a, u64, u64) { return apply(Op::Eq, a, a); });
  add("sign_quotient", 1, Type::I32, "i32(abs(a) / a)", [=](u64 a, u64, u64) {
    return oracle::convert(type, Type::I32, apply(Op::Div, apply(Op::Abs, a), a));
  });
  add("nan_bits", 2, bits, fmt::format("bitcast<{}>(-(a / b))", name_of(bits)),
      [=](u64 a, u64 b, u64) { return apply(Op::Neg, apply(Op::Div, a, b)); });
}

}  // namespace

std::vector<Spec> arithmetic_specs() {
  std::vector<Spec> specs;
  for (const Type type : value_types) {
    for (const OpInfo& op : op_table()) {
      if (op.group == OpGroup::Arithmetic && op.result != 'R' && op.types.contains(type))
        specs.push_back(op_spec(op, type));
    }
    for (const Type to : value_types) {
      if (to != type) add_conversions(specs, type, to);
    }
    if (is_float(type)) add_float_pairs(specs, type);
  }
  specs.push_back(scalar_spec("self_xor.u32", "kernel op(a: u32, r: out u32[1]) { r[0] = a ^ a; }",
                              [](u64, u64, u64) { return 0; }));
  return specs;
}

}  // namespace lockstep::conform
