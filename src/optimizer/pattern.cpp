#include "optimizer/pattern.h"

#include <fmt/core.h>
#include <lockstep/error.h>

#include <algorithm>

#include "ir/evaluate.h"

namespace lockstep::optimizer {

Pattern Pattern::operand(std::size_t index) const {
  const auto end_of_term = [&](u32 at) {
    for (std::size_t missing = 1; missing != 0; --missing, ++at) {
      if (nodes[at].leaf == Leaf::None) missing += info(nodes[at].op).operands.size();
    }
    return at;
  };
  u32 first = 1;
  for (std::size_t i = 0; i < index; ++i) first = end_of_term(first);
  Pattern part(Leaf::None);
  part.size = end_of_term(first) - first;
  std::copy_n(nodes.begin() + first, part.size, part.nodes.begin());
  return part;
}

u64 bits_of(Leaf leaf, Type type) {
  const u64 sign = all_ones(type) / 2 + 1;
  if (leaf == Leaf::Zero || leaf == Leaf::False) return 0;
  if (leaf == Leaf::One || leaf == Leaf::True) return evaluate(Op::Convert, Type::U32, type, 1);
  if (leaf == Leaf::Ones) return all_ones(type);
  if (leaf == Leaf::Lowest) return is_signed(type) ? sign : 0;
  if (leaf == Leaf::Highest) return is_signed(type) ? sign - 1 : all_ones(type);
  if (leaf == Leaf::MinusZero) return sign;
  throw InternalError("a leaf of a rule has no fixed bits");
}

std::string to_text(const Pattern& pattern) {
  constexpr std::array leaves = {"",      "x",    "y",    "z",      "c",       "d",
                                 "0",     "1",    "ONES", "LOWEST", "HIGHEST", "-0.0",
                                 "false", "true", "2^k",  "k",      "(2^k-1)", "TURNS"};
  if (pattern.is_leaf()) return leaves.at(static_cast<std::size_t>(pattern.leaf()));
  const OpInfo& op = info(pattern.op());
  const auto bracketed = [&](std::size_t i) {
    const Pattern part = pattern.operand(i);
    return part.is_leaf() ? to_text(part) : "(" + to_text(part) + ")";
  };
  if (op.notation == Notation::Infix) return fmt::format("{} {} {}", bracketed(0), op.spelling, bracketed(1));
  if (op.notation == Notation::Prefix) return fmt::format("{}{}", op.spelling, bracketed(0));
  std::string text(op.spelling.empty() ? "T" : op.spelling);
  for (std::size_t i = 0; i < op.operands.size(); ++i)
    text += (i == 0 ? "(" : ", ") + to_text(pattern.operand(i));
  return text + ")";
}

}  // namespace lockstep::optimizer
