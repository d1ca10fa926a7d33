// A program is refused or can be planned, and facts are refused or print as text that reads as the same
// values.
#include <lockstep/datalog_files.h>

#include "fuzz/targets.h"
#include "library/datalog/access.h"
#include "library/datalog/plan/stages.h"
#include "library/datalog/value_text.h"

namespace lockstep::fuzz {
namespace {

using namespace datalog;

/// Every other declared relation is a matrix.
class FixedSizes final : public Statistics, public Forms {
 public:
  explicit FixedSizes(const Core& core) : core_(core) {}

  double rows(RelationId relation) override { return 10.0 + relation * 37 % 100; }
  double distinct_values(RelationId, u32 column) override { return 2.0 + column; }
  double unprepared_rows(RelationId, const std::vector<u32>&) override { return 0; }
  bool is_complete(RelationId) override { return true; }
  u32 packed_column(RelationId relation) override {
    const bool is_matrix = relation < core_.declarations.size() && relation % 2 == 0;
    return is_matrix && core_.relations[relation].arity > 0 ? relation / 2 % core_.relations[relation].arity
                                                            : none;
  }
  u32 column_for_tests(RelationId relation) override { return packed_column(relation); }
  bool is_worth_packing(RelationId relation, double) override { return relation < core_.declarations.size(); }
  double density(RelationId, u32 column) override { return 1.0 + column; }
  bool can_pack(const std::vector<Term>&) override { return true; }

 private:
  const Core& core_;
};

void plan(const Rule& rule, FixedSizes& sizes) {
  const std::vector<Step> order = order_body(rule, none, sizes);
  require(order.size() == rule.atoms.size() + rule.operations.size() + rule.aggregates.size(),
          "every step is taken");
  const std::vector<Stage> stages = plan_stages(rule, order, sizes, 10, {});
  const u32 masks = sizes.packed_column(rule.head.relation) == none ? 0 : 1;
  require(stages.back().code.output_width() == rule.head.terms.size() + masks,
          "the last stage yields the head");
  for (const Stage& stage : stages) {
    const std::vector<u32>& words = stage.code.words;
    for (std::size_t at = code_word::HeaderSize; at < words.size(); at += instruction_words)
      require(words[at] == static_cast<u32>(Function::Constant) || words[at + 3] < words[at + 2],
              "an operand has a value");
  }
  for (const Aggregate& aggregate : rule.aggregates) {
    for (const Rule& inner : aggregate.rules) plan(inner, sizes);
  }
}

Seeds program_seeds() {
  Seeds seeds = files_in("examples", ".dl");
  seeds.emplace_back(R"(.type L = [h: number, t: L] .type E = Z {} | S {e: E, s: symbol} .type U = number
    .decl l(x: L) .decl e(x: E) l([1, nil]). l([n bor 0x2, t]) :- l(t), t = [n, _], n < range(1, 9, 2).
    e($S(x, cat(s, "a"))), e($Z) :- e($S(x, s)), (match("a.*", s); !contains("b", s), strlen(s) ^ 2 != as(1u, U)).)");
  seeds.emplace_back(
      R"(.comp A<T> { .decl r(a: T, b: T) overridable eqrel .output r(IO=stdout) } .comp B : A<float> {
    .override r r(1.5, -2). } .init b = B .decl c(a: float, b: float) choice-domain (a, b), a .decl i(x: float) inline
    i(x) :- x > 0. c(a, m) :- m = max b : { b.r(a, b), b < mean z : { b.r(z, _), b.r(_, z) } }, i(a). .plan 0: (1)
    c(a, x) <= c(a, y) :- x < y. .limitsize c(n=5))");
  return seeds;
}

bool check_program(std::string_view source) {
  const auto parse_and_plan = [&] {
    const Rules rules = Rules::parse(source, {.may_include = false});
    FixedSizes sizes(Access::core(rules));
    for (const Stratum& stratum : Access::core(rules).strata) {
      for (const Rule& rule : stratum.rules) plan(rule, sizes);
    }
    return true;
  };
  return unless_refused(parse_and_plan).has_value();
}

Seeds fact_seeds() {
  return {
      "0"
      "1\t2.5\ta b\t[x, nil]\t$A\r\n-0x1\tinf\t\t[\"y,\", [z, nil]]\t$B(1, $A())\n",
      "1"
      "1,2,\"a\"\"\nb\",\"[x, nil]\",$A\n",
      "2"
      "head\n1,2,a,[x, [y, nil]],$B(2, $A)\n"};
}

bool check_facts(std::string_view input) {
  constexpr std::array options = {"", "rfc4180=true", "delimiter=\",\", headers=true"};
  const Rules rules =
      Rules::parse(std::string(".type L = [h: symbol, t: L] .type T = A {} | B {n: unsigned, t: T}"
                               ".decl r(n: number, f: float, s: symbol, l: L, t: T) .input r(") +
                   options[take_byte(input) % options.size()] + ")");
  scratch_file("r.facts", input);
  Facts facts(rules);
  if (!unless_refused([&] { return read_facts(facts, scratch_path("")); })) return false;
  Facts::State& state = Access::state(facts);
  const std::vector<TypeId>& types = state.core.relations[0].types;
  const Words& words = state.tuples[0].words;
  for (u64 i = 0; i < words.size(); ++i) {
    std::string text;
    require(
        append_value(text, state.core, state.values, types[i % types.size()], words[i], Quoting::InRecords),
        "a value has a text");
    require(parse_value(state.core, state.values, types[i % types.size()], text) == words[i],
            "the text is the same value");
  }
  return true;
}

}  // namespace

const Target datalog_target{"datalog", program_seeds, check_program};
const Target facts_target{"facts", fact_seeds, check_facts};

}  // namespace lockstep::fuzz
