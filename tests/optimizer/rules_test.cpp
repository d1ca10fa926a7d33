// Z3 proves the rule table. Its model of the ops is held against the interpreter, and so is what the kernels
// make of each rule.
#include "optimizer/rules.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <lockstep/optimizer.h>
#include <z3.h>

#include <map>
#include <set>

#include "ir/evaluate.h"
#include "ir/program_data.h"
#include "optimizer/rule_code.h"
#include "optimizer/samples.h"

namespace lockstep::optimizer {
namespace {

using testing::edge_values;
using testing::types_in;

std::string sort_of(Type type) {
  return is_float(type) ? fmt::format("Float{}", bit_width(type))
                        : fmt::format("(_ BitVec {})", bit_width(type));
}

std::string literal(Type type, u64 bits) {
  const std::string word = fmt::format("(_ bv{} {})", bits, bit_width(type));
  return is_float(type) ? fmt::format("((_ to_fp {}) {})", type == Type::F32 ? "8 24" : "11 53", word) : word;
}

std::string float_meaning(Op op) {
  const std::map<Op, std::string> meanings = {
      {Op::Add, "(fp.add RNE a b)"},
      {Op::Sub, "(fp.sub RNE a b)"},
      {Op::Mul, "(fp.mul RNE a b)"},
      {Op::Div, "(fp.div RNE a b)"},
      {Op::Neg, "(fp.neg a)"},
      {Op::Abs, "(fp.abs a)"},
      {Op::Eq, "(ite (fp.eq a b) #b1 #b0)"},
      {Op::Lt, "(ite (fp.lt a b) #b1 #b0)"},
      {Op::Le, "(ite (fp.leq a b) #b1 #b0)"},
      {Op::Gt, "(ite (fp.gt a b) #b1 #b0)"},
      {Op::Ge, "(ite (fp.geq a b) #b1 #b0)"},
      {Op::Min, "(ite (or (fp.isNaN b) (fp.lt a b) (and (fp.eq a b) (fp.isNegative a))) a b)"},
      {Op::Max, "(ite (or (fp.isNaN b) (fp.gt a b) (and (fp.eq a b) (fp.isPositive a))) a b)"},
  };
  return meanings.at(op);
}

std::string integer_meaning(Op op, Type type) {
  const u32 width = bit_width(type);
  const char sign = is_signed(type) ? 's' : 'u';
  const std::string zero = literal(type, 0);
  const std::string count = fmt::format("((_ zero_extend {}) (bvand b (_ bv{} 32)))", width - 32, width - 1);
  const std::string rest = fmt::format("(bvsub {} {})", literal(type, width), count);
  const auto test = [&](std::string_view name) {
    return fmt::format("(ite (bv{}{} a b) #b1 #b0)", sign, name);
  };
  const auto wide = [&](const std::string& value) {
    return fmt::format("((_ {}_extend {}) {})", is_signed(type) ? "sign" : "zero", width + 1, value);
  };
  const auto exact = [&](std::string_view name) {
    return fmt::format("({} {} {})", name, wide("a"), wide("b"));
  };
  const auto saturated = [&](std::string_view name) {
    const std::string low = literal(type, bits_of(Leaf::Lowest, type));
    const std::string high = literal(type, bits_of(Leaf::Highest, type));
    return fmt::format("(let ((r {})) (ite (bvslt r {}) {} (ite (bvsgt r {}) {} ((_ extract {} 0) r))))",
                       exact(name), wide(low), low, wide(high), high, width - 1);
  };
  // Z3 sees through a division of magnitudes sooner than through its own signed one.
  const auto negated_if = [&](std::string_view condition, std::string_view division) {
    const auto is_negative = [&](char value) { return fmt::format("(bv{}lt {} {})", sign, value, zero); };
    return fmt::format("(let ((r ({} (ite {} (bvneg a) a) (ite {} (bvneg b) b)))) (ite {} (bvneg r) r))",
                       division, is_negative('a'), is_negative('b'),
                       fmt::format(fmt::runtime(condition), is_negative('a'), is_negative('b')));
  };
  std::string reversed = "(concat";
  for (u32 i = 0; i < width; ++i) reversed += fmt::format(" ((_ extract {0} {0}) a)", i);

  const std::map<Op, std::string> meanings = {
      {Op::Add, "(bvadd a b)"},
      {Op::Sub, "(bvsub a b)"},
      {Op::Mul, "(bvmul a b)"},
      {Op::Div, fmt::format("(ite (= b {0}) (bvnot {0}) {1})", zero, negated_if("(xor {0} {1})", "bvudiv"))},
      {Op::Rem, fmt::format("(ite (= b {0}) {0} {1})", zero, negated_if("{0}", "bvurem"))},
      {Op::Neg, "(bvneg a)"},
      {Op::And, "(bvand a b)"},
      {Op::Or, "(bvor a b)"},
      {Op::Xor, "(bvxor a b)"},
      {Op::BitNot, "(bvnot a)"},
      {Op::Not, "(bvnot a)"},
      {Op::Shl, fmt::format("(bvshl a {})", count)},
      {Op::Shr, fmt::format("(bv{}shr a {})", is_signed(type) ? 'a' : 'l', count)},
      {Op::Rotl, fmt::format("(bvor (bvshl a {}) (bvlshr a {}))", count, rest)},
      {Op::Rotr, fmt::format("(bvor (bvlshr a {}) (bvshl a {}))", count, rest)},
      {Op::Eq, "(ite (= a b) #b1 #b0)"},
      {Op::Ne, "(ite (= a b) #b0 #b1)"},
      {Op::Lt, test("lt")},
      {Op::Le, test("le")},
      {Op::Gt, test("gt")},
      {Op::Ge, test("ge")},
      {Op::Min, fmt::format("(ite (bv{}lt a b) a b)", sign)},
      {Op::Max, fmt::format("(ite (bv{}lt a b) b a)", sign)},
      {Op::Clamp, fmt::format("(let ((m (ite (bv{0}lt a b) b a))) (ite (bv{0}lt m c) m c))", sign)},
      {Op::Abs, fmt::format("(ite (bv{}lt a {}) (bvneg a) a)", sign, zero)},
      {Op::AbsDiff, fmt::format("(ite (bv{}lt a b) (bvsub b a) (bvsub a b))", sign)},
      {Op::MulHi, fmt::format("((_ extract {} {}) {})", 2 * width - 1, width, exact("bvmul"))},
      {Op::AddSat, saturated("bvadd")},
      {Op::SubSat, saturated("bvsub")},
      {Op::MulSat, saturated("bvmul")},
      {Op::ReverseBits, reversed + ")"},
  };
  return meanings.at(op);
}

Type result_of(Op op, Type type) { return type_of_letter(info(op).result, type, type); }

/// A model of the ops in SMT-LIB, where a `bool` is one bit and there is one NaN.
class Prover {
 public:
  Prover() : context_(new_context(), Z3_del_context) { ask("(set-option :timeout 60000)"); }

  std::string function(Op op, Type type) {
    std::string name = fmt::format("{}_{}", info(op).name, name_of(type));
    if (!defined_.emplace(op, type).second) return name;
    std::string parameters;
    for (std::size_t i = 0; i < info(op).operands.size(); ++i)
      parameters += fmt::format("({} {})", "abc"[i], sort_of(type_of_letter(info(op).operands[i], type)));
    std::string meaning = op == Op::Select ? "(ite (= a #b1) b c)" : "a";
    if (op != Op::Select && info(op).result != 'R')
      meaning = is_float(type) ? float_meaning(op) : integer_meaning(op, type);
    EXPECT_EQ(ask(fmt::format("(define-fun {} ({}) {} {})", name, parameters, sort_of(result_of(op, type)),
                              meaning)),
              "");
    return name;
  }

  const std::set<std::pair<Op, Type>>& defined() const { return defined_; }

  /// `unsat` if the claim always holds.
  std::string refute(const std::string& declarations, const std::string& claim) {
    return ask(
        fmt::format("(push){}(assert (not {}))(check-sat-using (then simplify fpa2bv simplify "
                    "propagate-values bit-blast simplify sat))(pop)",
                    declarations, claim));
  }

 private:
  static Z3_context new_context() {
    const std::unique_ptr<_Z3_config, void (*)(Z3_config)> config(Z3_mk_config(), Z3_del_config);
    Z3_context context = Z3_mk_context(config.get());
    Z3_set_error_handler(context, nullptr);  // The answer then holds the error.
    return context;
  }

  std::string ask(const std::string& commands) {
    const std::string answer = Z3_eval_smtlib2_string(context_.get(), commands.c_str());
    return answer.substr(0, answer.find('\n'));
  }

  std::unique_ptr<_Z3_context, void (*)(Z3_context)> context_;
  std::set<std::pair<Op, Type>> defined_;
};

bool has_leaf(const Pattern& pattern, Leaf leaf) {
  return std::ranges::count(pattern.nodes, leaf, &Pattern::Node::leaf) != 0;
}

/// Folds a side of a rule from its leaves up. `op` gets an op, its T and its operands.
template <class Value, class OnLeaf, class OnOp>
Value build(const Pattern& pattern, Type wanted, Type rule_type, const OnLeaf& leaf, const OnOp& op) {
  if (pattern.is_leaf()) return leaf(pattern.leaf(), wanted);
  const OpInfo& row = info(pattern.op());
  const Type type = row.result == 'T' ? wanted : rule_type;
  std::vector<Value> operands;
  operands.reserve(row.operands.size());
  for (std::size_t i = 0; i < row.operands.size(); ++i)
    operands.push_back(
        build<Value>(pattern.operand(i), type_of_letter(row.operands[i], type), rule_type, leaf, op));
  return op(row.op, type, operands);
}

u64 constant_bits(Leaf leaf, Type type, u32 exponent) {
  if (leaf == Leaf::PowerOfTwo) return u64{1} << exponent;
  if (leaf == Leaf::Exponent) return exponent;
  if (leaf == Leaf::LowBits) return (u64{1} << exponent) - 1;
  return bits_of(leaf, type);
}

std::string verdict(Prover& prover, const Rule& rule, Type type) {
  std::map<Leaf, std::string> declarations;
  u32 exponent = 0;
  const auto leaf = [&](Leaf kind, Type wanted) -> std::string {
    if (kind > Leaf::D && kind != Leaf::Turns) return literal(wanted, constant_bits(kind, wanted, exponent));
    const std::string name = to_text(Pattern(kind));
    declarations.try_emplace(kind, fmt::format("(declare-const {} {})", name, sort_of(wanted)));
    return kind == Leaf::Turns ? fmt::format("(bvand {} (bvneg (_ bv{} 32)))", name, bit_width(type)) : name;
  };
  const auto op = [&](Op kind, Type op_type, const std::vector<std::string>& operands) {
    std::string text = "(" + prover.function(kind, op_type);
    for (const std::string& operand : operands) text += " " + operand;
    return text + ")";
  };
  const auto side = [&](const Pattern& pattern) {
    return build<std::string>(pattern, result_of(rule.from.op(), type), type, leaf, op);
  };
  std::string claim = "(and true";
  for (; exponent < (has_leaf(rule.from, Leaf::PowerOfTwo) ? bit_width(type) : 1); ++exponent)
    claim += fmt::format(" (= {} {})", side(rule.from), side(rule.to));
  std::string declared;
  for (const auto& [kind, declaration] : declarations) declared += declaration;
  return prover.refute(declared, claim + ")");
}

std::string name_of(const Rule& rule, Type type) {
  return fmt::format("{} => {} on {}", to_text(rule.from), to_text(rule.to), lockstep::name_of(type));
}

TEST(Rules, AreProvedOnAModelThatAgreesWithTheInterpreter) {
  Prover prover;
  for (const Rule& rule : rule_table()) {
    for (const Type type : types_in(rule.types)) {
      ASSERT_TRUE(info(rule.from.op()).types.contains(type)) << name_of(rule, type);
      EXPECT_EQ(verdict(prover, rule, type), "unsat") << name_of(rule, type);
    }
  }

  for (const auto& [op, type] : prover.defined()) {
    std::string claim = "(and";
    for (const std::array<u64, 3>& bits : testing::edge_operands(op, type)) {
      claim += " (= (" + prover.function(op, type);
      for (std::size_t i = 0; i < info(op).operands.size(); ++i)
        claim += " " + literal(type_of_letter(info(op).operands[i], type), bits[i]);
      const Type result = result_of(op, type);
      claim += fmt::format(") {})", literal(result, evaluate(op, type, result, bits[0], bits[1], bits[2])));
    }
    EXPECT_EQ(prover.refute("", claim + ")"), "unsat") << prover.function(op, type);
  }
}

TEST(Rules, APlantedWrongOneFails) {
  const Pattern x(Leaf::X), y(Leaf::Y), zero(Leaf::Zero), one(Leaf::One), yes(Leaf::True);
  const std::vector<std::pair<Rule, Type>> planted = {
      {{x + zero, x}, Type::F32},
      {{x * zero, zero}, Type::F32},
      {{x - x, zero}, Type::F64},  // NOLINT(misc-redundant-expression)
      {{x == x, yes}, Type::F32},  // NOLINT(misc-redundant-expression)
      {{x / x, one}, Type::U32},   // NOLINT(misc-redundant-expression)
      {{(x - y) - y, x}, Type::U64},
      {{x / Pattern(Leaf::PowerOfTwo), x >> Pattern(Leaf::Exponent)}, Type::I32},
      {{x % Pattern(Leaf::PowerOfTwo), x & Pattern(Leaf::LowBits)}, Type::I64},
  };
  Prover prover;
  for (const auto& [rule, type] : planted)
    EXPECT_EQ(verdict(prover, rule, type), "sat") << name_of(rule, type);
}

TEST(Rules, OneThatTheKernelCannotMatchIsRefused) {
  const Pattern x(Leaf::X), y(Leaf::Y);
  const Rule nested_on_the_right{x - (x - y), y};
  EXPECT_THROW(encode_rules({&nested_on_the_right, 1}), InternalError);
}

/// The value of a kernel's last operand, if its scalars have these bits.
u64 last_value(const ProgramData& program, const std::array<u64, 3>& scalars) {
  std::vector<u64> values;
  for (RowId id = 0; id + 1 < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    const auto operand = [&](std::size_t i) { return i < row.operand_count() ? values[row.operands[i]] : 0; };
    if (row.op == Op::Const || row.op == Op::Scalar) {
      values.push_back(row.op == Op::Const ? row.immediate : scalars.at(row.immediate));
    } else {
      values.push_back(
          evaluate(row.op, program.operand_type(row), row.type, operand(0), operand(1), operand(2)));
    }
  }
  const RowId last = program.rows.operands[0].back();
  return canonicalized(program.rows.types[last], values[last]);
}

/// `var result = FROM;`, with a scalar for each of x, y and z.
ProgramData instance_of(const Rule& rule, Type type, bool is_commuted) {
  ProgramData program{.name = "rule", .threads = {.resident = true}};
  for (const char* name : {"x", "y", "z"})
    program.add_symbol({.name = name, .kind = SymbolKind::Scalar, .type = type});
  const auto leaf = [&](Leaf kind, Type wanted) {
    if (kind <= Leaf::Z) {
      const u32 symbol = static_cast<u32>(kind) - static_cast<u32>(Leaf::X);
      program.symbols[symbol].type = wanted;
      return program.append(Op::Scalar, {}, symbol);
    }
    if (kind == Leaf::C || kind == Leaf::D)
      return program.append_constant(wanted, kind == Leaf::C ? 0x8765432B : ~u64{21});
    return program.append_constant(
        wanted, kind == Leaf::Turns ? 3 * bit_width(type) : constant_bits(kind, wanted, 5));
  };
  const auto op = [&](Op kind, Type op_type, std::vector<RowId> operands) {
    Row row{.op = kind, .type = result_of(kind, op_type)};
    if (is_commuted && info(kind).is_commutative) std::swap(operands[0], operands[1]);
    std::ranges::copy(operands, row.operands.begin());
    return program.rows.append(row);
  };
  const Type result = result_of(rule.from.op(), type);
  const auto value = build<RowId>(rule.from, result, type, leaf, op);
  program.append(Op::Declare, {value}, program.add_symbol({.name = "result", .type = result}));
  return program;
}

TEST(Rules, EachAppliesAndKeepsTheValue) {
  Optimizer optimizer(open_device("reference"));
  for (const Rule& rule : rule_table()) {
    for (const Type type : types_in(rule.types)) {
      for (const bool is_commuted : {false, true}) {
        if (is_commuted && !info(rule.from.op()).is_commutative) continue;
        const ProgramData before = instance_of(rule, type, is_commuted);
        const Optimized after = optimizer.run(Program(before), {Pass::Simplify});
        EXPECT_EQ(after.stats.changes[static_cast<u32>(Pass::Simplify)], 1) << name_of(rule, type);
        validate(after.program);
        const auto edge = [&](u32 scalar, u32 index) {
          const std::vector<u64> values = edge_values(before.symbols[scalar].type);
          return values[index % values.size()];
        };
        for (u32 i = 0; i < 16; ++i) {
          const std::array scalars = {edge(0, i), edge(1, 3 * i + 1), edge(2, i / 2)};
          EXPECT_EQ(last_value(after.program.data(), scalars), last_value(before, scalars))
              << name_of(rule, type);
        }
      }
    }
  }
}

}  // namespace
}  // namespace lockstep::optimizer
