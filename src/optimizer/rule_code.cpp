#include "optimizer/rule_code.h"

#include <fmt/core.h>
#include <lockstep/error.h>

#include <algorithm>
#include <bit>

namespace lockstep::optimizer {
namespace {

// Defines the enumerators here, and the same names for the kernel.
#define LOCKSTEP_SHARED_ENUM(name, ...) \
  enum name : u8 { __VA_ARGS__ };       \
  constexpr std::string_view name##Names = #__VA_ARGS__

// A landmark is a constant that rules name. Each operand has one bit for each of these facts.
LOCKSTEP_SHARED_ENUM(ConstantFact, ZERO, ONE, ONES, LOWEST, HIGHEST, MINUS_ZERO, ANY_CONSTANT, POWER_OF_TWO,
                     TURNS, CONSTANT_FACTS);
// A term is `op(A, B, C)`, and A may be `inner(AA, AB)`.
LOCKSTEP_SHARED_ENUM(Source, FROM_A, FROM_B, FROM_C, FROM_AA, FROM_AB, FROM_RECIPE, FROM_NOWHERE);
LOCKSTEP_SHARED_ENUM(Relation, A_IS_B, B_IS_C, AA_IS_B, AB_IS_B, AB_IS_CONSTANT, KEEPS_TYPE, NOT_OF_TYPE);
LOCKSTEP_SHARED_ENUM(Formula, EXPONENT, LOW_BITS, SUM, PRODUCT, INTERSECTION, UNION, DIFFERENCE);
LOCKSTEP_SHARED_ENUM(RuleWord, NEEDS, NEW_OP, NEW_FIRST, NEW_SECOND, RECIPE, RULE_WORDS);
#undef LOCKSTEP_SHARED_ENUM

constexpr std::array landmarks = {Leaf::Zero,   Leaf::One,     Leaf::Ones,
                                  Leaf::Lowest, Leaf::Highest, Leaf::MinusZero};
constexpr u32 first_relation = 3 * CONSTANT_FACTS;
/// Each value type has a fact that the term is not of it, and each op that rules look for in A has one.
constexpr u32 first_type_fact = first_relation + NOT_OF_TYPE;
constexpr u32 first_inner_fact = first_type_fact + 8;
/// A recipe is a landmark or a formula.
constexpr u32 first_formula = landmarks.size();
constexpr u32 no_op = 0xFF;

std::optional<u32> landmark_of(Leaf leaf) {
  if (leaf == Leaf::False) return ZERO;
  if (leaf == Leaf::True) return ONE;
  const auto* const found = std::ranges::find(landmarks, leaf);
  return found == landmarks.end() ? std::nullopt : std::optional<u32>(found - landmarks.begin());
}

class RuleEncoder {
 public:
  RuleEncoder(const Rule& rule, std::span<u64> inner_facts) : rule_(rule), inner_facts_(inner_facts) {}

  std::array<u64, RULE_WORDS> encode() {
    words_[NEEDS] = u64{0xFFU & ~rule_.types.mask} << first_type_fact;
    const Pattern& from = rule_.from;
    if (info(from.op()).result == 'R') need(KEEPS_TYPE);
    for (u32 i = 0; i < from.operand_count(); ++i) {
      const Pattern operand = from.operand(i);
      if (i == 0 && !operand.is_leaf()) {
        need_inner(operand.op());
        require(operand.operand_count() <= 2 && info(operand.op()).result == 'T');
        for (u32 j = 0; j < operand.operand_count(); ++j) match(operand.operand(j), FROM_AA + j);
      } else {
        match(operand, i);
      }
    }

    const Pattern& to = rule_.to;
    require(to.operand_count() <= 2);
    words_[NEW_OP] = to.is_leaf() ? no_op : static_cast<u64>(to.op());
    words_[NEW_FIRST] = source_of(to.is_leaf() ? to : to.operand(0));
    words_[NEW_SECOND] = to.operand_count() == 2 ? source_of(to.operand(1)) : u32{FROM_NOWHERE};
    // The kernel takes a first operand that is a literal for the whole result.
    const bool may_be_literal = words_[NEW_FIRST] == FROM_AB || words_[NEW_FIRST] == FROM_RECIPE;
    require(to.is_leaf() || !may_be_literal);
    return words_;
  }

 private:
  void require(bool holds) const {
    if (holds) return;
    throw InternalError(
        fmt::format("the rule {} => {} has no encoding", to_text(rule_.from), to_text(rule_.to)));
  }

  void need(Relation relation) { words_[NEEDS] |= u64{1} << (first_relation + relation); }

  void need_inner(Op op) {
    u64& fact = inner_facts_[static_cast<std::size_t>(op)];
    if (fact == 0) fact = std::max(u64{1} << first_inner_fact, std::ranges::max(inner_facts_) << 1);
    require(fact >> 63 == 0);
    words_[NEEDS] |= fact;
  }

  u32 place_of(Leaf leaf) const { return std::ranges::find(leaves_, leaf) - leaves_.begin(); }

  void match(const Pattern& pattern, u32 place) {
    const Leaf leaf = pattern.leaf();
    require(pattern.is_leaf());
    if (leaf <= Leaf::Z) {
      if (place_of(leaf) < leaves_.size()) need_equal(place_of(leaf), place);
    } else if (place >= FROM_AA) {
      require(place == FROM_AB && leaf == Leaf::D);
      need(AB_IS_CONSTANT);
    } else {
      u32 fact = landmark_of(leaf).value_or(ANY_CONSTANT);
      if (leaf == Leaf::PowerOfTwo) fact = POWER_OF_TWO;
      if (leaf == Leaf::Turns) fact = TURNS;
      require(fact != ANY_CONSTANT || (leaf == Leaf::C && place_of(leaf) == leaves_.size()));
      words_[NEEDS] |= u64{1} << (place * CONSTANT_FACTS + fact);
    }
    leaves_[place] = leaf;
  }

  void need_equal(u32 earlier, u32 later) {
    if (earlier == FROM_B && later == FROM_C) return need(B_IS_C);
    require(later == FROM_B);
    if (earlier == FROM_A) return need(A_IS_B);
    need(earlier == FROM_AA ? AA_IS_B : AB_IS_B);
  }

  u32 source_of(const Pattern& pattern) {
    if (pattern.is_leaf() && place_of(pattern.leaf()) < leaves_.size()) return place_of(pattern.leaf());
    const std::optional<u32> landmark = landmark_of(pattern.leaf());
    words_[RECIPE] = landmark ? *landmark : first_formula + formula_of(pattern);
    return FROM_RECIPE;
  }

  u32 formula_of(const Pattern& pattern) const {
    if (pattern.leaf() == Leaf::Exponent || pattern.leaf() == Leaf::LowBits) {
      require(leaves_[FROM_B] == Leaf::PowerOfTwo);
      return pattern.leaf() == Leaf::Exponent ? EXPONENT : LOW_BITS;
    }
    constexpr std::array ops = {Op::Add, Op::Mul, Op::And, Op::Or, Op::Xor};
    const auto* const op = std::ranges::find(ops, pattern.op());
    require(op != ops.end() && leaves_[FROM_AB] == Leaf::D && leaves_[FROM_B] == Leaf::C);
    require(pattern.operand(0).leaf() == Leaf::D && pattern.operand(1).leaf() == Leaf::C);
    return SUM + (op - ops.begin());
  }

  const Rule& rule_;
  std::span<u64> inner_facts_;
  std::array<Leaf, FROM_RECIPE> leaves_{};
  std::array<u64, RULE_WORDS> words_{};
};

u32 triggers_at() { return op_table().size(); }
u32 inner_facts_at() { return 2 * op_table().size(); }
u32 landmarks_at() { return 3 * op_table().size(); }

/// A fact that a rule needs and that few terms have.
u64 trigger_of(u64 needs) {
  constexpr u64 common = u64{1} << (CONSTANT_FACTS + ANY_CONSTANT) |
                         u64{1} << (first_relation + AB_IS_CONSTANT) | u64{0xFF} << first_type_fact;
  const u64 rare = (needs & ~common) != 0 ? needs & ~common : needs;
  return u64{1} << std::countr_zero(rare);
}

/// Numbers the names of a list such as "A, B" from `first` on.
void add_enumerators(std::vector<NamedConstant>& constants, std::string_view names, u32 first = 0) {
  constexpr std::string_view separator = ", ";
  for (std::size_t at = 0; at < names.size(); ++first) {
    const std::size_t end = std::min(names.find(separator, at), names.size());
    constants.emplace_back(std::string(names.substr(at, end - at)), first);
    at = end + separator.size();
  }
}

}  // namespace

std::vector<u64> encode_rules(std::span<const Rule> rules) {
  std::vector<u64> words(landmarks_at() + landmarks.size());
  for (auto type = static_cast<u32>(Type::Bool); type <= static_cast<u32>(Type::F64); ++type) {
    for (const Leaf leaf : landmarks) words.push_back(bits_of(leaf, static_cast<Type>(type)));
  }
  for (const OpInfo& op : op_table()) {
    const auto index = static_cast<std::size_t>(op.op);
    words[index] = words.size();
    for (const Rule& rule : rules) {
      if (rule.from.op() != op.op) continue;
      const auto encoded = RuleEncoder(rule, {&words[inner_facts_at()], op_table().size()}).encode();
      words[triggers_at() + index] |= trigger_of(encoded[NEEDS]);
      words.insert(words.end(), encoded.begin(), encoded.end());
    }
    words.push_back(0);
  }
  return words;
}

void add_rule_constants(std::vector<NamedConstant>& constants) {
  add_enumerators(constants, ConstantFactNames);
  add_enumerators(constants, SourceNames);
  add_enumerators(constants, RelationNames, first_relation);
  add_enumerators(constants, FormulaNames, first_formula);
  add_enumerators(constants, RuleWordNames);
  constants.insert(constants.end(), {{"LANDMARKS", u32{landmarks.size()}},
                                     {"LANDMARKS_AT", landmarks_at()},
                                     {"TRIGGERS_AT", triggers_at()},
                                     {"INNER_FACTS_AT", inner_facts_at()}});
}

}  // namespace lockstep::optimizer
