// Statements.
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
  for (const Type type : frame().result_types) {
    frame().result_variables.push_back(temporary("result", out_.constant(type, 0, at), at));
  }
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
    case StatementKind::Let:
    case StatementKind::Var:
    case StatementKind::Shared:
    case StatementKind::Const: declare(s); break;
    case StatementKind::Assign: assign(s); break;
    case StatementKind::Call:
      for (const RowId result : values(*s.value)) out_.close(result);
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

void Expander::declare(const Statement& s) {
  const Declared& first = s.names[0];
  if (first.type.is_array && s.kind != StatementKind::Let && s.names.size() == 1) return declare_array(s);
  if (s.kind == StatementKind::Const) {
    return scopes_.bind(first.name, ConstBinding{&s, {scopes_.window.begin, scopes_.size()}});
  }

  const Values rows =
      s.value != nullptr ? values(*s.value) : Values{out_.constant(scalar_type(first.type), 0, s.at)};
  if (rows.size() > 1 && s.names.size() == 1 && s.kind == StatementKind::Let &&
      first.type.element == nullptr) {
    for (const RowId row : rows) out_.mark(out_.close(row), mark::named);
    return scopes_.bind(first.name, TupleBinding{rows});
  }
  require_members(s, rows.size(), s.names.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Declared& declared = s.names[i];
    if (declared.type.element != nullptr && s.value != nullptr)
      require_member(s, rows, i, {scalar_type(declared.type), "the value", true});
    const bool is_untyped = out_.is_open(rows[i]);
    out_.close(rows[i]);
    if (s.kind == StatementKind::Let) {
      if (is_untyped) out_.note_name(rows[i], declared.name, trait::untyped_let);
      out_.mark(rows[i], mark::named);
      scopes_.bind(declared.name, ValueBinding{rows[i]});
    } else {
      const SymbolId id = add_symbol(declared, SymbolKind::Variable, out_.type_of(rows[i]));
      if (is_untyped) untyped_variables_.insert(id);
      out_.emit(Op::Declare, {rows[i]}, declared.at, id);
      scopes_.bind(declared.name, SymbolBinding{id});
    }
  }
}

void Expander::require_members(const Statement& s, std::size_t given, std::size_t wanted) const {
  if (given == wanted) return;
  if (given == 0 || wanted == 1) refuse_as_value(*s.value, given);
  sources_.fail(codes::wrong_count, s.value->at,
                fmt::format("this gives {}, where {} are needed", counted(given, "value"), wanted),
                "have one value for each name or result; `_` can name one that is not used.");
}

void Expander::require_member(const Statement& s, const Values& rows, std::size_t index,
                              const Target& target) {
  const Expr* member = rows.size() == 1 ? s.value : nullptr;
  if (s.value->kind == ExprKind::List) member = s.value->operands[index];
  require(rows[index], member, s.value->at, target);
}

void Expander::declare_array(const Statement& s) {
  const Declared& declared = s.names[0];
  const TypeSyntax& syntax = declared.type;
  if (syntax.access) {
    sources_.fail(codes::bad_syntax, declared.at, "only a parameter has a direction",
                  "write the type as `T[N]`.");
  }
  if (s.kind == StatementKind::Const) return scopes_.bind(declared.name, SymbolBinding{table(s)});
  if (syntax.length == nullptr) {
    sources_.fail(codes::bad_syntax, syntax.element->at, sources_.quoted(declared.name) + " has no length",
                  "give a constant one in the brackets.");
  }
  const u32 count = length(*syntax.length, "an array's length");
  const bool is_shared = s.kind == StatementKind::Shared;
  const SymbolId id =
      add_symbol(declared, is_shared ? SymbolKind::Shared : SymbolKind::Local, element_type(*syntax.element));
  out_.program.symbols[id].length = count;
  if (!is_shared) out_.emit(Op::DeclareArray, {}, s.at, id);
  scopes_.bind(declared.name, SymbolBinding{id});
}

/// A variable and `no_row`, or an array and an index.
std::pair<SymbolId, RowId> Expander::place(const Expr& target) {
  if (target.kind == ExprKind::Index) {
    const SymbolId id = writable_array(*target.operands[0]);
    return {id, index(*target.operands[1])};
  }
  if (target.kind != ExprKind::Name) {
    sources_.fail(codes::write_to_read_only, target.at, "this cannot be assigned",
                  "assign to a `var` or to an element `a[i]`.");
  }
  const auto* const bound = std::get_if<SymbolBinding>(find(target));
  if (bound != nullptr && symbol(bound->id).kind == SymbolKind::Variable) return {bound->id, no_row};
  values(target);  // An unknown name or a whole array has a better message of its own.
  sources_.fail(codes::write_to_read_only, target.at,
                sources_.quoted(target.name) + " is no variable, and cannot change",
                "declare it with `var`, or copy it into one.");
}

void Expander::assign(const Statement& s) {
  const bool is_tuple = s.target->kind == ExprKind::List && !s.op;
  const std::span<const Expr* const> targets = is_tuple ? s.target->arguments() : std::span(&s.target, 1);
  std::vector<std::pair<SymbolId, RowId>> places;
  places.reserve(targets.size());
  for (const Expr* target : targets) places.push_back(place(*target));

  Values rows;
  if (s.op) {
    const auto [id, index] = places[0];
    const RowId old =
        index == no_row ? out_.emit(Op::Get, {}, s.at, id) : out_.emit(Op::Load, {index}, s.at, id);
    const RowId operand = value(*s.value);
    if (info(*s.op).operands[1] == 'T') {
      require_update(operand, *s.value, holder(id));
    } else {
      require(operand, *s.value, {Type::U32, "the count"});
    }
    rows = {out_.emit(*s.op, {old, operand}, s.value->at)};
  } else {
    rows = values(*s.value);
    require_members(s, rows.size(), places.size());
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto [id, index] = places[i];
    if (!s.op) require_member(s, rows, i, holder(id));
    if (index == no_row) {
      out_.emit(Op::Set, {rows[i]}, targets[i]->at, id);
    } else {
      out_.emit(Op::Store, {index, rows[i]}, targets[i]->at, id);
    }
  }
}

RowId Expander::condition(const Expr& expr) {
  return out_.require(value(expr), Type::Bool, expr.at, "the condition");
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
    const std::array bounds = {value(*s.target), value(*s.value)};
    const Declared& counter = s.names[0];
    if (counter.type.element != nullptr)
      require(bounds[0], *s.target, {scalar_type(counter.type), "the bound", true});
    require_operands(info(Op::For), bounds, std::array{s.target, s.value}, s.at);
    const RowId row = out_.emit(Op::For, bounds, s.at);
    out_.mark(row, mark::statement | mark::named);
    scopes_.bind(counter.name, ValueBinding{row});
  } else {
    out_.mark(out_.emit(Op::Loop, {}, s.at), mark::statement);
    if (!is_endless) break_if(out_.emit(Op::Not, {condition(*test)}, test->at), s.at);
  }

  const bool outer_has_break = std::exchange(current.loop_has_break, false);
  ++current.loops;
  block(s.arms[0].body, false);
  --current.loops;
  const bool has_break = std::exchange(current.loop_has_break, outer_has_break);
  out_.emit(Op::End, {}, s.at);
  scopes_.unwind(outer_bindings);
  if (passes_return) break_if(out_.emit(Op::Get, {}, s.at, current.returned), s.at);
  return is_endless && !has_break ? Flow::Stops : Flow::Continues;
}

void Expander::jump(const Statement& s) {
  const Op op = s.kind == StatementKind::Break ? Op::Break : Op::Continue;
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

Expander::Flow Expander::leave(const Statement& s) {
  Frame& current = frame();
  const std::vector<Type>& types = current.result_types;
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

  Values rows = s.value != nullptr ? values(*s.value) : Values{};
  require_members(s, rows.size(), types.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    require_member(s, rows, i, {types[i], "the result", true});
    if (current.has_branching_return) out_.emit(Op::Set, {rows[i]}, s.at, current.result_variables[i]);
  }
  if (!current.has_branching_return) current.results = std::move(rows);
  if (current.loops > 0) out_.emit(Op::Set, {out_.constant(Type::Bool, 1, s.at)}, s.at, current.returned);
  if (current.in_exit_loop) out_.emit(Op::Break, {}, s.at);
  return Flow::Returns;
}

}  // namespace lockstep::text
