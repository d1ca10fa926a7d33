// Loops, and the jumps out of them.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/codes.h"
#include "support/text.h"
#include "text/codes.h"
#include "text/expander.h"
#include "text/syntax_text.h"

namespace lockstep::text {

void Expander::break_if(RowId condition, SourcePosition at) {
  out_.emit(Op::If, {condition}, at);
  out_.emit(Op::Break, {}, at);
  out_.emit(Op::End, {}, at);
}

Expander::Flow Expander::loop(const Statement& s) {
  Frame& current = frame();
  const bool passes_return = s.has_return && current.call != nullptr;
  if (passes_return && current.loops == 0)
    current.returned = temporary("returned", out_.constant(Type::Bool, 0, s.at), s.at);

  const u32 outer_bindings = scopes_.size();
  const Expr* const test = s.arms[0].condition;
  const bool is_endless = test != nullptr && test->kind == ExprKind::Bool && test->text == "true";
  if (s.kind == StatementKind::For) {
    scopes_.bind(s.names[0].name, Value(start_counting(s)));
  } else {
    out_.mark(out_.emit(Op::Loop, {}, s.at), mark::statement);
    if (!is_endless) break_if(out_.emit(Op::Not, {condition(*test)}, test->at), s.at);
  }

  const bool outer_has_break = std::exchange(current.loop_has_break, false);
  const bool outer_is_unrolled = std::exchange(current.loop_is_unrolled, false);
  ++current.loops;
  block(s.arms[0].body, false);
  --current.loops;
  current.loop_is_unrolled = outer_is_unrolled;
  const bool has_break = std::exchange(current.loop_has_break, outer_has_break);
  out_.emit(Op::End, {}, s.at);
  scopes_.unwind(outer_bindings);
  if (passes_return) break_if(out_.emit(Op::Get, {}, s.at, current.returned), s.at);
  return is_endless && !has_break ? Flow::Stops : Flow::Continues;
}

/// The bounds of a `for`. They have one type unless both are open.
std::array<RowId, 2> Expander::bounds(const Statement& s) {
  const std::array rows = {scalar(*s.target), scalar(*s.value)};
  const TypeSyntax& counter = s.names[0].type;
  if (counter.element != nullptr) require(rows[0], *s.target, {scalar_type(counter), "the bound", true});
  require_operands(info(Op::For), rows, std::array{s.target, s.value}, s.at);
  return rows;
}

/// Opens the range of a `for`, and gives its counter.
RowId Expander::start_counting(const Statement& s) {
  if (s.step == nullptr) {
    const RowId counter = out_.emit(Op::For, bounds(s), s.at);
    out_.mark(counter, mark::statement | mark::named);
    return counter;
  }
  const SteppedRange range = stepped_range(s);
  const RowId iteration = range.start_loop(row_adder(s.at));
  out_.mark(iteration, mark::statement);
  return range.counter(iteration, row_adder(s.at));
}

SteppedRange Expander::stepped_range(const Statement& s) {
  const auto [from, to] = bounds(s);
  const RowId step = s.step != nullptr ? scalar(*s.step) : out_.literal({"1"}, s.at);
  const Expr& step_expr = s.step != nullptr ? *s.step : *s.value;
  Type type = Emitter::common_default(out_.type_of(from),
                                      Emitter::common_default(out_.type_of(to), out_.type_of(step)));
  for (const RowId row : {step, to, from}) {
    if (!out_.is_open(row)) type = out_.type_of(row);
  }
  if (!is_integer(type)) {
    sources_.fail(codes::unsupported_type, s.at, fmt::format("`for` does not take {}", name_of(type)),
                  "count in integers, and compute the float from the counter.");
  }
  if (!is_signed(type) && is_signed(out_.type_of(step))) {
    sources_.fail(
        codes::type_mismatch, step_expr.at,
        fmt::format("the step is signed, but the bounds are {}, which cannot count down", name_of(type)),
        fmt::format("write the bounds as {}.",
                    in_quotes(converted_text(*s.target, Type::I64, Quotients::Whole) + ".." +
                              converted_text(*s.value, Type::I64, Quotients::Whole))));
  }
  out_.close(require(from, *s.target, {type, "the bound"}));
  out_.close(require(to, *s.value, {type, "the bound"}));
  const bool is_constant = out_.is_constant(require(step, step_expr, {type, "the step"}));
  const std::optional<u64> step_bits = out_.known_bits(step);
  out_.close(step);
  if (is_constant && step_bits == 0) {
    sources_.fail(codes::constant_out_of_range, step_expr.at, "the step is 0",
                  "give a step above 0 to count up, or below 0 to count down.");
  }
  return {type, from, to, step, step_bits};
}

Expander::Flow Expander::unrolled_loop(const Statement& s) {
  constexpr std::string_view what = "the range of a `const for`";
  const RowId start = out_.next_row();
  const bool was_static = std::exchange(is_static_, true);
  const SteppedRange range = stepped_range(s);
  is_static_ = was_static;
  require_constant_rows(start, s.at, what);
  const auto number = [&](RowId row) {
    return ExactInteger::of(range.type, out_.fold(row, s.at, what).bits).value;
  };
  const __int128 from = number(range.from);
  const __int128 to = number(range.to);
  const __int128 step = number(range.step);
  out_.truncate(start);

  const u32 outer_bindings = scopes_.size();
  const Checks outer_checks = out_.checks;
  const bool outer_is_unrolled = std::exchange(frame().loop_is_unrolled, true);
  Flow flow = Flow::Continues;
  for (__int128 i = from; flow != Flow::Returns && (step > 0 ? i < to : step < 0 && i > to); i += step) {
    count_work(1, s.at);
    scopes_.bind(s.names[0].name, Constant{range.type, static_cast<u64>(i) & all_ones(range.type)});
    flow = std::max(flow, block(s.arms[0].body, false));
    out_.checks = out_.checks_if(flow == Flow::Continues);
    scopes_.unwind(outer_bindings);
  }
  frame().loop_is_unrolled = outer_is_unrolled;
  out_.checks = outer_checks;
  return flow;
}

void Expander::jump(const Statement& s) {
  const Op op = s.kind == StatementKind::Break ? Op::Break : Op::Continue;
  if (frame().loop_is_unrolled) {
    sources_.fail(codes::jump_outside_loop, s.at,
                  fmt::format("`{}` cannot leave a `const for`, which is unrolled", info(op).spelling),
                  "remove the `const` before `for`, or put the statements to skip into an `if`.");
  }
  if (frame().loops == 0) {
    sources_.fail(
        codes::jump_outside_loop, s.at, fmt::format("`{}` stands outside any loop", info(op).spelling),
        frame().call == nullptr
            ? "move it into a loop; to end the invocation, write `return;`."
            : "move it into a loop of the same function, or return a `bool` for the caller's loop to test.");
  }
  if (op == Op::Break) frame().loop_has_break = true;
  out_.emit(op, {}, s.at);
}

}  // namespace lockstep::text
