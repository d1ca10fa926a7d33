// What is refused, where, and with which advice.
#include "datalog/engines.h"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;

std::string repeated(std::string_view text, int count) {
  std::string whole;
  for (int i = 0; i < count; ++i) whole += text;
  return whole;
}

/// The source follows a line of declarations.
void expect_error(const std::string& source, std::string_view start, std::string_view fix = "") {
  try {
    run_on("cpu", ".decl n(x: number) .decl s(x: symbol) .decl e(a: number, b: number) .output n\n" + source);
    ADD_FAILURE() << "no error for " << source;
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), HasSubstr(std::string(start)));
    EXPECT_THAT(error.fix(), HasSubstr(std::string(fix)));
    EXPECT_EQ(error.location().line, 2) << error.what();
  }
}

TEST(DatalogErrors, OfSyntax) {
  expect_error("n(1) n(2).", "2:6: error A001: expected `:-` or `.`, and found `n`", "full stop");
  expect_error("n(x) :- e(x, _)", "error A001: expected `,` or `.`, and found the end");
  expect_error("s('a').", "2:3: error A001", "double quotes");
  expect_error("s(\"a).", "error A001: this string does not end");
  expect_error("/* n(1).", "error A001: this comment never ends");
  expect_error("n(x) :- n(x), x + 1.", "error A001: a value stands where a condition is needed");
  expect_error(".decl m(x)", "error A001", "`x: number`");
}

TEST(DatalogErrors, OfNames) {
  expect_error(".decl edge(a: number) n(x) :- egde(x).",
               "2:31: error A002: the relation `egde` is not declared", "write `edge`");
  expect_error(".decl m(x: numbr)", "error A002: the type `numbr`", "write `number`");
  expect_error("n(sin(1)).", "error A002: there is no function `sin`");
  expect_error(".init g = Graph", "error A002: the component `Graph`");
  expect_error(".decl m(x: number) choice-domain y", "error A002: `m` has no column `y`");
  expect_error(".decl n(y: number)", "error A003: `n` is declared twice");
  expect_error(".type A = B .type B = A", "error A003: the type `A` is defined by itself");
  expect_error(".type A = number | symbol", "error A003: the type `A` joins types of different kinds");
  expect_error(".decl m(x: number) eqrel", "error A003: `m` cannot be an `eqrel`");
  expect_error("n(x) :- e(x).", "2:9: error A004: `e` takes 2 arguments, and is given 1");
}

TEST(DatalogErrors, OfTypes) {
  expect_error("n(x) :- s(x).", "2:3: error A005: `x` is a symbol, but here it must be a number",
               "`to_number`");
  expect_error("n(x + 1.5) :- n(x).", "2:7: error A005: `1.5` is a float, but here it must be a number");
  expect_error("n(4000000000).", "error A005: `4000000000` does not fit the type `number`", "64 bits");
  expect_error(".type P = [a: number] .decl p(x: P) p([1, 2]).",
               "error A005: this record is a record of 2 fields");
  expect_error(".type P = [a: number] .decl p(x: P) p([\"a\"]).",
               "error A005: a field of this record is a symbol");
  expect_error("s(as(x, symbol)) :- n(x).", "error A005");
  const std::string subtypes = ".type A <: number .type B <: number .decl a(x: A) .decl b(x: B) ";
  expect_error(subtypes + "n(x) :- a(x), b(x).",
               "`x` is of the type `A`, but here it must be of the type `B`", "`as(x, B)`");
  expect_error(subtypes + "a(x) :- n(x).",
               "`x` is of the type `number`, but here it must be of the type `A`");
}

TEST(DatalogErrors, OfUnboundVariables) {
  expect_error("e(x, y) :- n(x).", "2:6: error A006: nothing gives the variable `y` a value",
               "atom without `!`");
  expect_error("n(x) :- n(x), !e(x, y).", "2:21: error A006", "`_` stands for any value");
  expect_error("n(x) :- n(x + 1).", "error A006");
  expect_error("n(x) :- n(x); n(y).", "error A006");
  expect_error("n(_) :- n(1).", "2:3: error A006: `_` stands where a value is needed");
  expect_error("e(x, c) :- c = count : { n(x) }.", "error A006: nothing gives the variable `x`");
}

TEST(DatalogErrors, OfCycles) {
  expect_error("n(x) :- e(x, _), !e(_, x). e(x, x) :- n(x).",
               "2:1: error A007: `n` depends on itself through the negation of `e`, which needs `n`");
  expect_error("n(c) :- c = count : n(_).", "error A007: `n` depends on itself through an aggregate over `n`",
               "subsumption");
}

TEST(DatalogErrors, NameWhatIsNotSupported) {
  expect_error("n(autoinc()).", "error A008: `autoinc` is not supported");
  expect_error(".functor f(x: number): number", "error A008: the C++ functor `f`");
  expect_error("n(@f(1)).", "error A008: the C++ functor `f`");
  expect_error(".lattice L<> {}", "error A008: `.lattice`");
  expect_error("n(count : { e(1, _); e(2, _) }).", "error A008: a disjunction inside an aggregate");
}

TEST(DatalogErrors, OfLimitsComeAtOnce) {
  expect_error("n(" + repeated("(", 100'000), "error A009: this is nested more than 200 deep");
  expect_error("n(1" + repeated(" + 1", 100'000) + ").", "error A009");
  expect_error("n(1) :- " + repeated("!", 100'000), "error A009");
  expect_error("n(x) :- n(x)" + repeated(", (x = 1; x = 2)", 50) + ".", "error A009: the disjunctions");
  expect_error("n(x) :- n(x)" + repeated(", e(x, x)", 300) + ".",
               "error A009: this rule has more than 256 atoms");
  expect_error(".comp C { .init a = C .init b = C } .init c = C", "error A009: components nest too deeply");
  expect_error(".decl i(x: number) inline i(x) :- x > 0, i(x - 1). i(x) :- x < 0. n(x) :- n(x), i(x).",
               "error A009: inlining `i` does not end");
  expect_error("n(to_number(x)) :- x = range(0.0, 1.0e20).",
               "error A009: a `range` of this rule has 2^32 values or more");
}

}  // namespace
}  // namespace lockstep::testing
