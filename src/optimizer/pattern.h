// The small expressions in which rules.cpp is written.
#pragma once

#include <lockstep/ops.h>

#include <string>

namespace lockstep::optimizer {

/// A leaf takes the type that its place asks for. One that stands twice in a rule is the same value.
enum class Leaf : u8 {
  None,  ///< The node is an op.
  X,     ///< `X`, `Y` and `Z` are any values.
  Y,
  Z,
  C,  ///< `C` and `D` are any constants.
  D,
  Zero,
  One,
  Ones,  ///< All bits set.
  Lowest,
  Highest,
  MinusZero,
  False,
  True,
  PowerOfTwo,  ///< A constant with one bit set.
  Exponent,    ///< The place of that bit.
  LowBits,     ///< The bits below it.
  Turns,       ///< A constant count that is a multiple of the op's width.
};

/// An expression in prefix order. `Convert` and `Bitcast` stand for those that keep the type.
struct Pattern {
  struct Node {
    Op op = Op::Const;
    Leaf leaf = Leaf::None;
  };

  constexpr explicit Pattern(Leaf leaf) : nodes{{{.leaf = leaf}}} {}
  constexpr Pattern(Op op, std::initializer_list<Pattern> operands) : nodes{{{.op = op}}} {
    for (const Pattern& operand : operands) {
      for (u32 i = 0; i < operand.size; ++i) nodes.at(size++) = operand.nodes[i];
    }
  }

  Op op() const { return nodes[0].op; }
  Leaf leaf() const { return nodes[0].leaf; }
  bool is_leaf() const { return leaf() != Leaf::None; }
  std::size_t operand_count() const { return is_leaf() ? 0 : info(op()).operands.size(); }
  Pattern operand(std::size_t index) const;

  std::array<Node, 5> nodes;
  u32 size = 1;
};

/// The bits of a leaf from `Zero` to `True`.
u64 bits_of(Leaf leaf, Type type);

/// As in `(x + y) - y`.
std::string to_text(const Pattern& pattern);

// clang-format off
constexpr Pattern operator+(const Pattern& a, const Pattern& b) { return {Op::Add, {a, b}}; }
constexpr Pattern operator-(const Pattern& a, const Pattern& b) { return {Op::Sub, {a, b}}; }
constexpr Pattern operator*(const Pattern& a, const Pattern& b) { return {Op::Mul, {a, b}}; }
constexpr Pattern operator/(const Pattern& a, const Pattern& b) { return {Op::Div, {a, b}}; }
constexpr Pattern operator%(const Pattern& a, const Pattern& b) { return {Op::Rem, {a, b}}; }
constexpr Pattern operator&(const Pattern& a, const Pattern& b) { return {Op::And, {a, b}}; }
constexpr Pattern operator|(const Pattern& a, const Pattern& b) { return {Op::Or, {a, b}}; }
constexpr Pattern operator^(const Pattern& a, const Pattern& b) { return {Op::Xor, {a, b}}; }
constexpr Pattern operator<<(const Pattern& a, const Pattern& b) { return {Op::Shl, {a, b}}; }
constexpr Pattern operator>>(const Pattern& a, const Pattern& b) { return {Op::Shr, {a, b}}; }
constexpr Pattern operator==(const Pattern& a, const Pattern& b) { return {Op::Eq, {a, b}}; }
constexpr Pattern operator!=(const Pattern& a, const Pattern& b) { return {Op::Ne, {a, b}}; }
constexpr Pattern operator<(const Pattern& a, const Pattern& b) { return {Op::Lt, {a, b}}; }
constexpr Pattern operator<=(const Pattern& a, const Pattern& b) { return {Op::Le, {a, b}}; }
constexpr Pattern operator>(const Pattern& a, const Pattern& b) { return {Op::Gt, {a, b}}; }
constexpr Pattern operator>=(const Pattern& a, const Pattern& b) { return {Op::Ge, {a, b}}; }
constexpr Pattern operator-(const Pattern& a) { return {Op::Neg, {a}}; }
constexpr Pattern operator~(const Pattern& a) { return {Op::BitNot, {a}}; }
constexpr Pattern operator!(const Pattern& a) { return {Op::Not, {a}}; }
// clang-format on

}  // namespace lockstep::optimizer
