#include "library/datalog/front/term_parser.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace lockstep::datalog {
namespace {

using Form = Node::Form;
using enum Function;

struct Operator {
  std::string_view text;
  Function function;
  u32 level = 0;  ///< A higher one binds tighter.
};

struct BuiltIn {
  std::string_view text;
  Function function;
  u32 fewest;
  u32 most;
};

// clang-format off
constexpr std::array<Operator, 14> binary_operators = {{
    {"lor", Or, 1}, {"lxor", Xor, 2}, {"land", And, 3}, {"bor", BitOr, 4}, {"bxor", BitXor, 5}, {"band", BitAnd, 6},
    {"bshl", ShiftLeft, 7}, {"bshr", ShiftRight, 7}, {"bshru", ShiftRightUnsigned, 7},
    {"+", Add, 8}, {"-", Subtract, 8}, {"*", Multiply, 9}, {"/", Divide, 9}, {"%", Remainder, 9}}};
constexpr std::array<Operator, 3> unary_operators = {{{"-", Negate}, {"bnot", BitNot}, {"lnot", Not}}};
constexpr std::array<Operator, 6> comparisons = {{
    {"=", Equal}, {"!=", NotEqual}, {"<", Less}, {"<=", LessEqual}, {">", Less}, {">=", LessEqual}}};
constexpr std::array<Operator, 5> aggregates = {{
    {"count", Count}, {"sum", Sum}, {"mean", Mean}, {"min", Min}, {"max", Max}}};
constexpr std::array<BuiltIn, 13> built_ins = {{
    {"cat", Concatenate, 1, 64}, {"ord", Ordinal, 1, 1}, {"strlen", Length, 1, 1}, {"substr", Substring, 3, 3},
    {"to_number", ToNumber, 1, 1}, {"to_unsigned", ToUnsigned, 1, 1}, {"to_float", ToFloat, 1, 1},
    {"to_string", ToString, 1, 1}, {"range", Range, 2, 3}, {"min", Min, 2, 64}, {"max", Max, 2, 64},
    {"match", Match, 2, 2}, {"contains", Contains, 2, 2}}};
// clang-format on

template <class Table>
const typename Table::value_type* find_in(const Table& table, const Token& token) {
  if (token.form != Token::Form::Name && token.form != Token::Form::Mark) return nullptr;
  const auto found = std::ranges::find(table, token.text, &Table::value_type::text);
  return found == table.end() ? nullptr : &*found;
}

Node apply(Form form, const Token& token, Function function, Node first, std::optional<Node> second = {}) {
  Node node{form, token.place, std::string(token.text), {}, function};
  node.children.push_back(std::move(first));
  if (second) node.children.push_back(std::move(*second));
  return node;
}

}  // namespace

void TermParser::Nesting::deepen() {
  if (++parser_.depth_ <= deepest_nesting) return;
  parser_.sources_.fail(codes::datalog_limit, parser_.peek().place,
                        fmt::format("this is nested more than {} deep", deepest_nesting),
                        "name its parts with variables, or move the value into a fact file.");
}

bool TermParser::is_at(std::string_view text, std::size_t ahead) const {
  return peek(ahead).form != Token::Form::String && peek(ahead).text == text;
}

bool TermParser::accept(std::string_view text) {
  if (!is_at(text)) return false;
  ++next_;
  return true;
}

void TermParser::expect(std::string_view text, std::string_view fix) {
  if (!accept(text)) fail_expecting(fmt::format("`{}`", text), fix);
}

Name TermParser::name(std::string_view what) {
  if (peek().form != Token::Form::Name) fail_expecting(what);
  const Token& token = take();
  return {std::string(token.text), token.place};
}

void TermParser::fail_expecting(std::string_view what, std::string_view fix) const {
  const std::string found =
      peek().form == Token::Form::End ? "the end of the program" : in_quotes(peek().text);
  sources_.fail(codes::datalog_syntax, peek().place, fmt::format("expected {}, and found {}", what, found),
                fix.empty() ? fmt::format("write {} here.", what) : std::string(fix));
}

void TermParser::refuse(Place place, std::string_view feature, std::string fix) const {
  sources_.fail(codes::datalog_unsupported, place, fmt::format("{} is not supported", feature),
                std::move(fix));
}

Node TermParser::as_value(Node node) const {
  if (!node.is_condition()) return node;
  if (node.form == Form::Atom) {
    sources_.fail(codes::datalog_unknown_name, node.place,
                  fmt::format("there is no function {}", in_quotes(node.text)),
                  "if it is a relation, write it as a condition of its own, with a variable for the value. "
                  "docs/datalog.md lists the functions.");
  }
  sources_.fail(codes::datalog_syntax, node.place, "a condition stands where a value is needed",
                "write the condition apart, after a comma.");
}

Node TermParser::as_condition(Node node) const {
  if (node.is_condition()) return node;
  sources_.fail(codes::datalog_syntax, node.place, "a value stands where a condition is needed",
                "write an atom such as `edge(x, y)`, or a comparison such as `x = 1`.");
}

std::vector<Node> TermParser::arguments(std::string_view closer) {
  std::vector<Node> values;
  if (accept(closer)) return values;
  do {
    values.push_back(as_value(binary(1)));
  } while (accept(","));
  if (!accept(closer)) fail_expecting(fmt::format("`,` or `{}`", closer));
  return values;
}

Node TermParser::atom() {
  Name relation = name("the name of a relation");
  expect("(", "give the relation its arguments, as in `edge(x, y)`.");
  return {Form::Atom, relation.place, std::move(relation.text), arguments(")")};
}

Node TermParser::body() { return as_condition(list(Form::Any)); }

Node TermParser::list(Form form) {
  const auto part = [&] { return form == Form::Any ? list(Form::All) : literal(); };
  const std::string_view separator = form == Form::Any ? ";" : ",";
  Node first = part();
  if (!is_at(separator)) return first;
  Node whole{form, first.place, {}, {}};
  whole.children.push_back(as_condition(std::move(first)));
  while (accept(separator)) whole.children.push_back(as_condition(part()));
  return whole;
}

Node TermParser::literal() {
  if (is_at("!")) {
    const Nesting nesting(*this);
    const Token& mark = take();
    return apply(Form::Not, mark, Not, as_condition(literal()));
  }
  Node left = binary(1);
  const Operator* comparison = find_in(comparisons, peek());
  if (comparison == nullptr) return left;
  const Token& mark = take();
  left = as_value(std::move(left));
  Node test = apply(Form::Test, mark, comparison->function, std::move(left), as_value(binary(1)));
  if (mark.text.starts_with('>')) std::swap(test.children[0], test.children[1]);
  return test;
}

Node TermParser::binary(u32 lowest_level) {
  Nesting nesting(*this);
  Node left = unary();
  while (true) {
    const Operator* found = find_in(binary_operators, peek());
    if (found == nullptr || found->level < lowest_level) return left;
    nesting.deepen();
    const Token& mark = take();
    left = as_value(std::move(left));
    left = apply(Form::Call, mark, found->function, std::move(left), as_value(binary(found->level + 1)));
  }
}

Node TermParser::unary() {
  if (const Operator* found = find_in(unary_operators, peek())) {
    const Nesting nesting(*this);
    const Token& mark = take();
    Node operand = as_value(unary());
    const bool is_literal = operand.form == Form::Integer || operand.form == Form::Float;
    if (found->function == Negate && is_literal && !operand.text.starts_with('-'))
      return {operand.form, mark.place, "-" + operand.text, {}};
    return apply(Form::Call, mark, found->function, std::move(operand));
  }
  Node base = primary();
  if (!is_at("^")) return base;
  const Nesting nesting(*this);
  const Token& mark = take();
  base = as_value(std::move(base));
  return apply(Form::Call, mark, Power, std::move(base), as_value(unary()));
}

Node TermParser::primary() {
  const Place place = peek().place;
  switch (peek().form) {
    case Token::Form::Name: return named();
    case Token::Form::Integer: return {Form::Integer, place, std::string(take().text), {}};
    case Token::Form::Unsigned: return {Form::Unsigned, place, std::string(take().text), {}};
    case Token::Form::Float: return {Form::Float, place, std::string(take().text), {}};
    case Token::Form::String: return {Form::String, place, unescaped(take().text), {}};
    default: break;
  }
  if (accept("[")) return {Form::Record, place, {}, arguments("]")};
  if (accept("$")) {
    if (peek().form != Token::Form::Name) refuse(place, "the counter `$`", "use `ord` or a record as an id.");
    Node branch{Form::Branch, place, std::string(take().text), {}};
    if (accept("(")) branch.children = arguments(")");
    return branch;
  }
  if (accept("@")) {
    refuse(place, fmt::format("the C++ functor {}", in_quotes(peek().text)),
           "compute its values beforehand, and give them as facts.");
  }
  if (!accept("(")) fail_expecting("a value or a condition");
  Node inner = list(Form::Any);
  expect(")");
  return inner;
}

// Tells the function `min(a, b)` from the aggregate `min (a + b) : { ... }`.
bool TermParser::has_several_arguments() const {
  u32 depth = 0;
  for (std::size_t ahead = 1; peek(ahead).form != Token::Form::End; ++ahead) {
    if (is_at("(", ahead) || is_at("[", ahead) || is_at("{", ahead)) ++depth;
    if (depth == 1 && is_at(",", ahead)) return true;
    if (depth > 0 && (is_at(")", ahead) || is_at("]", ahead) || is_at("}", ahead))) --depth;
    if (depth == 0) break;
  }
  return false;
}

Node TermParser::aggregate(Function function) {
  const Token& word = take();
  std::optional<Node> value;
  if (function != Count) value = as_value(binary(1));
  expect(":", "write an aggregate as `count : { edge(x, _) }` or `sum w : { edge(x, w) }`.");
  const bool has_braces = accept("{");
  Node inner = has_braces ? body() : atom();
  if (has_braces) expect("}");
  return apply(Form::Aggregate, word, function, std::move(inner), std::move(value));
}

Node TermParser::named() {
  const Token& word = peek();
  const bool is_call = is_at("(", 1);
  const Operator* aggregator = find_in(aggregates, word);
  const bool ends_here =
      is_at(",", 1) || is_at(")", 1) || is_at("]", 1) || find_in(comparisons, peek(1)) != nullptr;
  if (aggregator != nullptr && !ends_here && !has_several_arguments()) return aggregate(aggregator->function);
  if (accept("_")) return {Form::Wildcard, word.place, "_", {}};
  if (accept("nil")) return {Form::Nil, word.place, "nil", {}};
  if (accept("true")) return {Form::All, word.place, {}, {}};
  if (accept("false")) return {Form::Any, word.place, {}, {}};
  if (!is_call) return {Form::Variable, word.place, std::string(take().text), {}};
  if (is_at("autoinc"))
    refuse(word.place, "`autoinc`", "use `ord` or a record as an id: no order changes those.");
  if (accept("as")) {
    expect("(");
    Node cast = apply(Form::Cast, word, Ordinal, as_value(binary(1)));
    expect(",");
    cast.text = name("a type").text;
    expect(")");
    return cast;
  }
  Node call = atom();
  const BuiltIn* built_in = find_in(built_ins, word);
  if (built_in == nullptr) return call;
  if (call.children.size() < built_in->fewest || call.children.size() > built_in->most) {
    sources_.fail(codes::datalog_wrong_arity, word.place,
                  fmt::format("`{}` cannot take {} arguments", word.text, call.children.size()),
                  built_in->fewest == built_in->most
                      ? fmt::format("give it {}.", built_in->most)
                      : fmt::format("give it {} to {}.", built_in->fewest, built_in->most));
  }
  call.function = built_in->function;
  call.form = call.function == Match || call.function == Contains ? Form::Test : Form::Call;
  return call;
}

}  // namespace lockstep::datalog
