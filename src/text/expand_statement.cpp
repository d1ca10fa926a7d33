// Blocks, branches and `return`.
//
// Rows can only break out of one loop, so a function's `return` takes the first of these forms that fits:
//   - Outside any branch, its values are the results.
//   - In a *tail* block, after which the function ends, it sets the result variables. `if c { return; } rest`
//     becomes `if c { } else { rest }`, which makes both blocks tails.
//   - Otherwise the rest of the nearest tail block becomes a loop of one pass, which it breaks out of, with a
//     flag to take it through the function's own loops.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/codes.h"
#include "text/codes.h"
#include "text/expander.h"

namespace lockstep::text {
namespace {

/// Each guard nests the rest of its function one block deeper.
constexpr u32 max_guards = 8;

/// An `if` with no `else`, each of whose arms ends in `return`.
bool is_guard(const Statement& s) {
  return s.kind == StatementKind::If && std::all_of(s.arms.begin(), s.arms.end(), [](const Arm& arm) {
           return arm.condition != nullptr && !arm.body.empty() &&
                  arm.body.back().kind == StatementKind::Return;
         });
}

bool is_loop(const Statement& s) { return s.kind == StatementKind::For || s.kind == StatementKind::While; }

}  // namespace

Expander::Flow Expander::block(Block statements, bool is_tail) {
  if (statements.empty()) return Flow::Continues;
  const Nesting nesting(*this, statements.front().at);
  const u32 outer_bindings = scopes_.size();
  const Checks outer_checks = out_.checks;
  Frame& current = frame();
  Flow flow = Flow::Continues;
  for (std::size_t i = 0; i < statements.size() && flow != Flow::Returns; ++i) {
    const Statement& s = statements[i];
    const Block rest = statements.subspan(i + 1);
    const bool can_nest = is_tail && !current.in_exit_loop;
    if (current.call != nullptr && s.has_return && (s.kind == StatementKind::If || is_loop(s))) {
      prepare_branching_return(s.at);
      if (can_nest && !rest.empty() && is_guard(s) && current.guards < max_guards) {
        ++current.guards;
        count_statement(s.at);
        flow = std::max(flow, branches(s, true, rest));
        break;
      }
      if (!current.in_exit_loop && !(can_nest && rest.empty() && !is_loop(s))) {
        out_.emit(Op::Loop, {}, s.at);
        current.in_exit_loop = true;
      }
    }
    flow = std::max(flow, statement(s, is_tail && !current.in_exit_loop && rest.empty()));
    out_.checks = out_.checks_if(flow == Flow::Continues);
  }
  out_.checks = outer_checks;
  if (is_tail && std::exchange(current.in_exit_loop, false)) {
    if (out_.program.rows.ops.back() != Op::Break) out_.emit(Op::Break, {}, statements.back().at);
    out_.emit(Op::End, {}, statements.back().at);
  }
  scopes_.unwind(outer_bindings);
  return flow;
}

void Expander::prepare_branching_return(SourcePosition at) {
  if (std::exchange(frame().has_branching_return, true)) return;
  for (const Layout* layout : frame().result_layouts)
    frame().result_variables.push_back(declare_variable({sources_.intern("result"), at}, zero(*layout, at)));
}

void Expander::count_statement(SourcePosition at) {
  if (++statements_ <= limits::statements || origin_ == Origin::Translation) return;
  sources_.fail(codes::too_many_statements, at,
                fmt::format("the kernel has more than {} statements after inlining", limits::statements),
                "each call is a copy of its function: use a loop, or split the kernel.");
}

Expander::Flow Expander::statement(const Statement& s, bool is_tail) {
  if (!s.is_counted) return leave(s);
  count_statement(s.at);
  const RowId start = out_.next_row();
  Flow flow = Flow::Continues;
  switch (s.kind) {
    case StatementKind::If: return branches(s, is_tail);
    case StatementKind::ConstIf: return const_branches(s, is_tail);
    case StatementKind::For:
    case StatementKind::While: return loop(s);
    case StatementKind::ConstFor: return unrolled_loop(s);
    case StatementKind::Let:
    case StatementKind::Var:
    case StatementKind::Shared:
    case StatementKind::Const: declare(s); break;
    case StatementKind::Assign: assign(s); break;
    case StatementKind::Call:
      for (const Value result : values(*s.value)) close(result);
      if (user_function(*s.value) == nullptr && spelling(*s.value) == info(Op::Trap).spelling)
        flow = Flow::Stops;
      break;
    case StatementKind::Break:
    case StatementKind::Continue:
      jump(s);
      flow = Flow::Stops;
      break;
    case StatementKind::Return: flow = leave(s); break;
  }
  if (out_.next_row() > start) out_.mark(out_.next_row() - 1, mark::statement);
  return flow;
}

RowId Expander::condition(const Expr& expr) {
  return out_.require(scalar(expr), Type::Bool, expr.at, "the condition");
}

/// `otherwise` is the rest of the block after a guard.
Expander::Flow Expander::branches(const Statement& s, bool is_tail, Block otherwise) {
  const u32 outer_bindings = scopes_.size();
  u32 open = 0;
  bool all_stop = true;
  Checks checks_after = out_.checks;
  for (const Arm& arm : s.arms) {
    if (arm.condition == nullptr) break;
    const SourcePosition at = open == 0 ? s.at : arm.condition->at;
    if (open > 0) {
      count_statement(at);
      out_.emit(Op::Else, {}, at);
    }
    prelude(arm.prelude);
    const RowId test = condition(*arm.condition);
    const std::optional<bool> truth = out_.known_truth(test);
    out_.mark(out_.emit(Op::If, {test}, at), mark::statement);
    ++open;
    const Flow flow =
        out_.with_checks(out_.checks_if(truth.value_or(true)), [&] { return block(arm.body, is_tail); });
    all_stop = flow != Flow::Continues && all_stop;
    if (!truth.value_or(false)) continue;
    // The later arms cannot run, nor the rest of the block if no arm so far reaches it.
    out_.checks = Checks::Off;
    if (all_stop) checks_after = Checks::Off;
  }
  const bool has_else = s.arms.back().condition == nullptr;
  if (has_else || !otherwise.empty()) out_.emit(Op::Else, {}, s.at);
  if (!has_else) scopes_.unwind(outer_bindings);
  all_stop = block(has_else ? Block(s.arms.back().body) : otherwise, is_tail) != Flow::Continues && all_stop;
  scopes_.unwind(outer_bindings);
  out_.checks = checks_after;
  for (; open > 0; --open) out_.emit(Op::End, {}, s.at);
  return all_stop ? Flow::Stops : Flow::Continues;
}

/// Its names last until the end of its chain of arms.
void Expander::prelude(Block statements) {
  for (const Statement& s : statements) {
    const Nesting nesting(*this, s.at);
    if (s.has_return && frame().call != nullptr) {
      sources_.fail(codes::bad_syntax, s.at,
                    "a function cannot return from the statements before a condition",
                    "move them into an `else { }` block, with the `if` at its end.");
    }
    statement(s, false);
  }
}

Expander::Flow Expander::const_branches(const Statement& s, bool is_tail) {
  for (const Arm& arm : s.arms) {
    if (arm.condition == nullptr ||
        constant(*arm.condition, Type::Bool, "the condition of a `const if`").bits != 0) {
      return block(arm.body, is_tail);
    }
  }
  return Flow::Continues;
}

Expander::Flow Expander::leave(const Statement& s) {
  Frame& current = frame();
  const std::vector<const Layout*>& types = current.result_layouts;
  if (s.value != nullptr && types.empty()) {
    sources_.fail(codes::type_mismatch, s.value->at,
                  sources_.quoted(current.function->name) + " has no result",
                  current.call == nullptr ? "store the value in an `out` buffer, then write `return;`."
                                          : "declare one after the parameters, as in `-> u32`.");
  }
  if (current.call == nullptr) {
    out_.emit(Op::Return, {}, s.at);
    return Flow::Stops;
  }
  if (s.value == nullptr && !types.empty()) {
    sources_.fail(codes::missing_return, s.at, "this `return` has no value", "write the result after it.");
  }

  Values results = s.value != nullptr ? values(*s.value) : Values{};
  require_members(s, results, types.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = require_member(s, results, i, target_of(*types[i], "the result"));
    if (current.has_branching_return) write(place_of(current.result_variables[i]), results[i], s.at);
  }
  if (!current.has_branching_return) current.results = std::move(results);
  if (current.loops > 0) out_.emit(Op::Set, {out_.constant(Type::Bool, 1, s.at)}, s.at, current.returned);
  if (current.in_exit_loop) out_.emit(Op::Break, {}, s.at);
  return Flow::Returns;
}

}  // namespace lockstep::text
