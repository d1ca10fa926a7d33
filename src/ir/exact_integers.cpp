#include "ir/exact_integers.h"

#include <algorithm>

#include "ir/evaluate.h"

namespace lockstep {
namespace {

using Integer = __int128;
using Fault = ExactInteger::Fault;

/// Values stay below this, so that sums and negations cannot overflow.
constexpr Integer largest = Integer{1} << 125;

constexpr ExactInteger overflow{0, Fault::Overflow};

ExactInteger exact(Integer value) {
  return value > largest || value < -largest ? overflow : ExactInteger{value, Fault::None};
}

// On ARM64, Clang's `__builtin_mul_overflow` for this type calls a function that GCC's runtime lacks.
ExactInteger product(Integer a, Integer b) {
  return b != 0 && std::max(a, -a) > largest / std::max(b, -b) ? overflow : exact(a * b);
}

ExactInteger shifted(Op op, Integer value, Integer count) {
  if (count < 0) return overflow;
  const auto bounded = static_cast<int>(std::min<Integer>(count, 126));
  return op == Op::Shr ? exact(value >> bounded) : product(value, Integer{1} << bounded);
}

/// Nothing if the op looks at bits.
std::optional<ExactInteger> on_integers(const Row& row, Integer a, Integer b, Integer c) {
  const Op op = row.op;
  if ((op == Op::Div || op == Op::Rem) && b == 0) return ExactInteger{0, Fault::DivisionByZero};
  if (op == Op::Add) return exact(a + b);
  if (op == Op::Sub) return exact(a - b);
  if (op == Op::Mul) return product(a, b);
  if (op == Op::Div) return exact(a / b);
  if (op == Op::Rem) return exact(a % b);
  if (op == Op::Neg) return exact(-a);
  if (op == Op::Shl || op == Op::Shr) return shifted(op, a, b);
  if (op == Op::Eq || op == Op::Ne) return exact((a == b) == (op == Op::Eq) ? 1 : 0);
  if (op == Op::Lt || op == Op::Ge) return exact((a < b) == (op == Op::Lt) ? 1 : 0);
  if (op == Op::Gt || op == Op::Le) return exact((a > b) == (op == Op::Gt) ? 1 : 0);
  if (op == Op::Min) return exact(std::min(a, b));
  if (op == Op::Max) return exact(std::max(a, b));
  if (op == Op::Clamp) return exact(std::min(std::max(a, b), c));
  if (op == Op::Abs) return exact(std::max(a, -a));
  if (op == Op::AbsDiff) return exact(std::max(a - b, b - a));
  if (op == Op::Convert) return exact(row.type == Type::Bool && a != 0 ? 1 : a);
  return std::nullopt;
}

}  // namespace

ExactInteger ExactInteger::of(Type type, u64 bits) {
  return {is_signed(type) ? Integer{sign_extended(type, bits)} : Integer{bits}, Fault::None};
}

bool ExactInteger::fits(Type type) const {
  return fault == Fault::None && of(type, bits(type)).value == value;
}

ExactInteger apply_exactly(const Row& row, const std::array<Type, 3>& types,
                           const std::array<ExactInteger, 3>& operands) {
  const auto& [a, b, c] = operands;
  if (row.op == Op::Select) return a.fault != Fault::None ? a : (a.value != 0 ? b : c);
  std::array<u64, 3> bits{};
  bool all_fit = true;
  for (std::size_t i = 0; i < row.operand_count(); ++i) {
    if (operands[i].fault != Fault::None) return operands[i];
    bits[i] = operands[i].bits(types[i]);
    all_fit = all_fit && operands[i].fits(types[i]);
  }
  if (const std::optional<ExactInteger> result = on_integers(row, a.value, b.value, c.value)) return *result;
  if (!all_fit) return overflow;
  return ExactInteger::of(row.type, evaluate(row.op, types[0], row.type, bits[0], bits[1], bits[2]));
}

bool wraps(const Row& row, const std::array<Type, 3>& types, const std::array<u64, 3>& operands) {
  if (!is_integer(types[0]) || !is_integer(row.type) || row.op == Op::Convert) return false;
  std::array<ExactInteger, 3> exact_operands{};
  for (std::size_t i = 0; i < row.operand_count(); ++i)
    exact_operands[i] = ExactInteger::of(types[i], operands[i]);
  const ExactInteger result = apply_exactly(row, types, exact_operands);
  return !result.fits(row.type) ||
         result.bits(row.type) != evaluate(row.op, types[0], row.type, operands[0], operands[1], operands[2]);
}

}  // namespace lockstep
