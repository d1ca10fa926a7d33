// Vyre's operators, by the kinds of their operands. Every Float that comes in has been flushed already.
#include <fmt/core.h>

#include "formats/vyre/values.h"

namespace lockstep::vyre {
namespace {

constexpr u8 bit_of(Kind kind) {
  return static_cast<u8>(kind <= Kind::F32 ? 1U << static_cast<u8>(kind) : 0);
}

constexpr u8 words = bit_of(Kind::U32);
constexpr u8 unsigned_wholes = words | bit_of(Kind::U64);
constexpr u8 wholes = unsigned_wholes | bit_of(Kind::I32);
constexpr u8 numbers = wholes | bit_of(Kind::F32);
constexpr u8 truths = wholes | bit_of(Kind::Bool);

/// Lockstep's operator or function, and the kinds on which Vyre has it.
struct Counterpart {
  std::string_view spelling;
  u8 kinds = 0;
};

// clang-format off
constexpr std::array<Counterpart, 34> binary_counterparts = {{
    {},
    {"+", numbers}, {"-", numbers}, {"*", numbers}, {"/", numbers}, {"%", wholes},
    {"&", wholes}, {"|", wholes}, {"^", wholes}, {"<<", wholes}, {">>", wholes},
    {"==", numbers | truths}, {"!=", numbers | truths}, {"<", numbers}, {">", numbers}, {"<=", numbers}, {">=", numbers},
    {"&&", truths}, {"||", truths},
    {"abs_diff", wholes}, {"min", numbers}, {"max", numbers},
    {"add_sat", wholes}, {"sub_sat", wholes}, {"mul_sat", wholes},
    {}, {}, {}, {},
    {"rotl", words}, {"rotr", words}, {"+", wholes}, {"-", wholes}, {"mul_hi", unsigned_wholes}}};

constexpr std::array<std::string_view, 32> unary_functions = {
    "", "", "", "", "popcount", "clz", "ctz", "reverse_bits", "cos", "sin", "abs", "sqrt", "floor", "ceil", "round",
    "trunc", "sign", "is_nan", "is_inf", "is_finite", "exp", "log", "log2", "exp2", "tan", "acos", "asin", "atan",
    "tanh", "sinh", "cosh", "sqrt"};
// clang-format on

Term literal(std::string text) { return {.kind = Kind::U32, .text = std::move(text), .is_bare = true}; }

/// Whether this is an I32 literal by which every number can be divided.
bool is_safe_divisor(const Term& term) {
  return term.is_brief && term.text.starts_with("i32(") && term.text != "i32(0)" && term.text != "i32(-1)";
}

void check_division(Writer& out, BinOp op, Term& left, Term& right) {
  if (is_safe_divisor(right)) return;
  left = out.named(std::move(left));
  right = out.named(std::move(right));
  const auto is = [](const Term& term, const char* value) {
    return infix(Kind::Bool, term, "==", literal(value));
  };
  out.trap_if(is(right, "0"), fmt::format("an I32 {} by zero", name_of(op)));
  out.trap_if(infix(Kind::Bool, is(left, "-2147483648"), "&&", is(right, "-1")),
              fmt::format("an I32 {} of the lowest value by -1", name_of(op)));
}

Term float_unary(Writer& out, UnOp op, const Term& x) {
  const auto one_over = [](const Term& term) { return infix(Kind::F32, literal("1.0"), "/", term); };
  if (op == UnOp::Negate) return prefix('-', x);
  if (op == UnOp::Reciprocal) return flushed(out, one_over(x));
  const std::string_view function = unary_functions.at(static_cast<u8>(op));
  if (op >= UnOp::IsNan && op <= UnOp::IsFinite) return call(Kind::Bool, function, x);
  Term result = call(Kind::F32, op == UnOp::Sign ? out.helper(function) : function, x);
  if (op == UnOp::InverseSqrt) return one_over(result);
  // No other function takes a normal number to a subnormal one.
  return op == UnOp::Exp || op == UnOp::Exp2 ? flushed(out, result) : result;
}

Term unpack(UnOp op, Term word) {
  const bool is_nibble = op == UnOp::Unpack4Low || op == UnOp::Unpack4High;
  if (op == UnOp::Unpack8High) return infix(Kind::U32, std::move(word), ">>", number(24));
  if (op == UnOp::Unpack4High) word = infix(Kind::U32, std::move(word), ">>", number(4));
  return infix(Kind::U32, std::move(word), "&", literal(is_nibble ? "0xF" : "0xFF"));
}

}  // namespace

Term binary(Writer& out, BinOp op, Term&& left, Term&& right, bool right_is_harmless) {
  if (left.kind == Kind::F64) left = to_f32(out, std::move(left));
  if (right.kind == Kind::F64) right = to_f32(out, std::move(right));
  const Kind kind = left.kind;
  auto [spelling, kinds] = binary_counterparts.at(static_cast<u8>(op));
  if (kind != right.kind || (kinds & bit_of(kind)) == 0)
    return out.fail(
        fmt::format("the BinOp {} of {} and {}", name_of(op), name_of(kind), name_of(right.kind)));

  if (op == BinOp::And || op == BinOp::Or) {
    // `&` and `|` evaluate both sides.
    const std::string_view eager = right_is_harmless ? spelling : spelling.substr(1);
    Term first = to_truth(out, std::move(left));
    return infix(Kind::Bool, std::move(first), eager, to_truth(out, std::move(right)));
  }
  if (op >= BinOp::Eq && op <= BinOp::Ge) return infix(Kind::Bool, std::move(left), spelling, right);
  if ((op == BinOp::Shl || op == BinOp::Shr) && kind != Kind::U32) right = low_word(std::move(right));
  if (kind == Kind::I32 && (op == BinOp::Div || op == BinOp::Mod)) check_division(out, op, left, right);
  if (text::precedence_of(spelling) != Precedence::None) {
    if (kind == Kind::F32) return flushed(out, infix(kind, std::move(left), spelling, right));
    return infix(kind, std::move(left), spelling, right);
  }
  if (kind == Kind::F32) spelling = out.helper(op == BinOp::Min ? "least" : "greatest");
  return call(op == BinOp::AbsDiff && kind == Kind::I32 ? Kind::U32 : kind, spelling,
              {std::move(left), std::move(right)});
}

Term unary(Writer& out, UnOp op, Term operand) {
  const Kind kind = operand.kind;
  const bool unpacks = op >= UnOp::Unpack4Low && op <= UnOp::Unpack8High;
  const bool is_on_bits = op >= UnOp::BitNot && op <= UnOp::ReverseBits;
  if (is_real(kind) && !unpacks && !is_on_bits) return float_unary(out, op, to_f32(out, std::move(operand)));
  if (kind == Kind::Bool && op == UnOp::LogicalNot) return prefix('!', std::move(operand));
  if (unpacks && (kind == Kind::U32 || kind == Kind::I32)) return unpack(op, low_word(std::move(operand)));
  if (!is_whole(kind) || op > UnOp::ReverseBits)
    return out.fail(fmt::format("the UnOp {} of {}", name_of(op), name_of(kind)));

  if (op == UnOp::Negate) return infix(kind, number(0), "-", operand);
  if (op == UnOp::BitNot) return prefix('~', std::move(operand));
  if (op == UnOp::LogicalNot) return infix(Kind::Bool, std::move(operand), "==", number(0));
  const std::string_view function = unary_functions.at(static_cast<u8>(op));
  return converted(kind, call(op == UnOp::ReverseBits ? kind : Kind::U32, function, operand));
}

Term fused_multiply_add(Writer& out, std::array<Term, 3> operands) {
  for (Term& operand : operands) {
    if (operand.kind == Kind::U32) operand = flushed(out, reinterpreted(Kind::F32, std::move(operand)));
    if (!is_real(operand.kind)) return out.fail(fmt::format("an Fma of {}", name_of(operand.kind)));
    operand = to_f32(out, std::move(operand));
  }
  return flushed(out, call(Kind::F32, "fma", {operands[0], operands[1], operands[2]}));
}

Term reduce(Writer& out, ReduceOp op, Term operand) {
  constexpr std::array of_words = {"subgroup_add", "subgroup_product", "subgroup_min", "subgroup_max",
                                   "subgroup_and", "subgroup_or",      "subgroup_xor"};
  constexpr std::array of_floats = {"fold_add", "fold_mul", "fold_min", "fold_max"};
  const std::size_t which = static_cast<u8>(op) - 1;
  if (operand.kind == Kind::U32)
    return call(Kind::U32, op == ReduceOp::Mul ? out.helper(of_words[which]) : of_words[which], operand);
  if (!is_real(operand.kind) || which >= of_floats.size())
    return out.fail(fmt::format("this SubgroupReduce of {}", name_of(operand.kind)));
  return call(Kind::F32, out.helper(of_floats[which]), to_f32(out, std::move(operand)));
}

}  // namespace lockstep::vyre
