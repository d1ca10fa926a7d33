#include "formats/vyre/expressions.h"

#include <fmt/core.h>
#include <lockstep/ops.h>

#include <algorithm>

#include "formats/vyre/plan.h"
#include "support/text.h"
#include "text/literal.h"

namespace lockstep::vyre {

void Expressions::enter(u32 node) {
  out_.enter(node);
  node_ = &module_.nodes[node];
}

Value Expressions::value(u32 id) {
  const Expr& expr = module_.exprs[id];
  const auto on_operand = [&](const auto& operation) {
    return each(out_, value(expr.operands[0]), operation);
  };
  switch (expr.kind) {
    case ExprKind::LitU32: return number(expr.value);
    case ExprKind::LitI32: return name_term(Kind::I32, fmt::format("i32({})", static_cast<i32>(expr.value)));
    case ExprKind::LitBool: return name_term(Kind::Bool, expr.value != 0 ? "true" : "false");
    case ExprKind::LitF32: return float_literal(expr.value);
    case ExprKind::Var: return variables_.read(expr.value);
    case ExprKind::Load: return load(expr);
    case ExprKind::BufLen: return buffers_.length(expr.value);
    case ExprKind::InvocationId: return this->id("gid", expr.code);
    case ExprKind::WorkgroupId: return this->id("wid", expr.code);
    case ExprKind::LocalId: return this->id("lid", expr.code);
    case ExprKind::SubgroupLocalId: return name_term(Kind::U32, out_.builtin("lane"));
    case ExprKind::SubgroupSize: return number(subgroup_size);
    case ExprKind::BinOp: return binary_op(expr);
    case ExprKind::UnOp:
      return on_operand(
          [&](Term term) { return unary(out_, static_cast<UnOp>(expr.code), std::move(term)); });
    case ExprKind::Cast:
      return on_operand(
          [&](Term term) { return cast(out_, static_cast<TypeTag>(expr.code), std::move(term)); });
    case ExprKind::Select: return select_op(expr);
    case ExprKind::Fma: return fma(expr);
    case ExprKind::Atomic: return atomic(id);
    case ExprKind::SubgroupReduce:
    case ExprKind::SubgroupShuffle:
    case ExprKind::SubgroupBallot: return subgroup_op(id);
    case ExprKind::Call:
    case ExprKind::BufferRef: break;
  }
  throw InternalError("a Call or BufferRef was not refused");
}

Term Expressions::float_literal(u32 bits) const {
  constexpr u32 sign = 0x80000000;
  constexpr u32 exponent = 0x7F800000;
  const u32 magnitude = bits & ~sign;
  if (magnitude > exponent)
    return {.kind = Kind::F32, .text = out_.builtin("nan"), .is_brief = true, .is_bare = true};
  const bool is_negative = (bits & sign) != 0;
  const std::string digits = magnitude == exponent
                                 ? out_.builtin("inf")
                                 : text::literal_text(Type::F32, (bits & exponent) == 0 ? 0 : magnitude);
  return {.kind = Kind::F32,
          .text = is_negative ? "-" + digits : digits,
          .precedence = is_negative ? Precedence::Prefix : Precedence::Atom,
          .is_brief = true,
          .is_bare = true};
}

Term Expressions::id(std::string_view builtin, u8 axis) const {
  return name_term(Kind::U32, out_.builtin(builtin) + '.' + "xyz"[axis]);
}

Value Expressions::load(const Expr& expr) {
  Value loaded = buffers_.load(expr.value, index(expr.operands[0]));
  const bool may_change = (node_->effects & does::atomic) != 0 && module_.buffers[expr.value].has_atomics;
  if (may_change) loaded.term = out_.named(std::move(loaded.term));
  return loaded;
}

Value Expressions::binary_op(const Expr& expr) {
  const auto op = static_cast<BinOp>(expr.code);
  const bool is_harmless = (module_.exprs[expr.operands[1]].effects & (does::load | does::subgroup_op)) == 0;
  Value left = value(expr.operands[0]);
  Value right = value(expr.operands[1]);
  if (left.term.kind != Kind::Failed && right.term.kind != Kind::Failed)
    return binary(out_, op, std::move(left.term), std::move(right.term), is_harmless);
  return each(out_, std::move(left), [&](const Term& first) {
    return each(out_, right,
                [&](Term second) { return binary(out_, op, Term(first), std::move(second), is_harmless); });
  });
}

Value Expressions::select_op(const Expr& expr) {
  Term condition = truth(expr.operands[0]);
  Value chosen = value(expr.operands[1]);
  Value otherwise = value(expr.operands[2]);
  const Kind kind = chosen.term.kind;
  if (kind == otherwise.term.kind && kind != Kind::Failed && kind != Kind::Raw16)
    return select(condition, chosen.term, otherwise.term);

  condition = out_.named(std::move(condition));
  std::vector<Case> cases;
  const auto add = [&](const Term& when, Value& arm) {
    cases.push_back({when, std::move(arm.term)});
    for (Case& one : arm.cases)
      cases.push_back({infix(Kind::Bool, when, "&&", one.when), std::move(one.term)});
  };
  add(condition, chosen);
  add(prefix('!', condition), otherwise);
  return merge(out_, std::move(cases));
}

Value Expressions::fma(const Expr& expr) {
  std::array operands = {value(expr.operands[0]), value(expr.operands[1]), value(expr.operands[2])};
  return each(out_, std::move(operands[0]), [&](const Term& a) {
    return each(out_, operands[1], [&](const Term& b) {
      return each(out_, operands[2], [&](const Term& c) { return fused_multiply_add(out_, {a, b, c}); });
    });
  });
}

Term Expressions::atomic(u32 id) {
  const Expr& expr = module_.exprs[id];
  Term place = index(expr.operands[0]);
  Term expected = expr.operands[2] == none ? Term{} : index(expr.operands[2]);
  Term old = buffers_.atomic(expr, std::move(place), index(expr.operands[1]), std::move(expected));
  const bool is_named_anyway = node_->kind == NodeKind::Let && node_->operands[0] == id;
  return is_named_anyway ? old : out_.named(std::move(old), "old");
}

Value Expressions::subgroup_op(u32 id) {
  if (auto earlier = evaluated_.extract(id)) return std::move(earlier.mapped());
  const Expr& expr = module_.exprs[id];
  if ((expr.effects & does::atomic) != 0) {
    out_.refuse("has an Atomic inside a subgroup operation, which Vyre runs once for each pair of lanes",
                "give the Atomic a Let of its own.");
  }
  require_in_all_lanes(expr.operands[0]);
  Value result;
  if (expr.kind == ExprKind::SubgroupBallot) {
    result = call(Kind::U32, "ballot", truth(expr.operands[0]));
  } else if (expr.kind == ExprKind::SubgroupReduce) {
    result = each(out_, value(expr.operands[0]),
                  [&](Term term) { return reduce(out_, static_cast<ReduceOp>(expr.code), std::move(term)); });
  } else {
    Value operand = value(expr.operands[0]);
    const Term lane = index(expr.operands[1]);
    result = each(out_, std::move(operand), [&](const Term& term) {
      if (term.kind == Kind::U32 || is_real(term.kind)) return call(term.kind, "shuffle", {term, lane});
      return out_.fail(fmt::format("a SubgroupShuffle of {}", name_of(term.kind)));
    });
  }
  // Wherever its term goes, the op itself must stay where all lanes are.
  const bool is_named_anyway = node_->kind == NodeKind::Let && node_->operands[0] == id;
  if (!is_named_anyway) result.term = out_.named(std::move(result.term));
  return result;
}

void Expressions::require_in_all_lanes(u32 operand) {
  std::vector<u32> named;
  collect_variables(module_, operand, named);
  std::ranges::sort(named);
  named.erase(std::unique(named.begin(), named.end()), named.end());
  for (const u32 variable : named) {
    const std::optional<Term>& bound = variables_.bound(variable);
    if (!bound) continue;
    out_.trap_if(infix(Kind::Bool, call(Kind::U32, "ballot", prefix('!', *bound)), "!=", number(0)),
                 fmt::format("a subgroup operation on {}, which some lane does not have",
                             in_quotes(module_.names[module_.variables[variable].name])));
  }
}

void Expressions::evaluate_subgroup_ops(const Term& active) {
  const Writer::Only only(out_, infix(Kind::Bool, call(Kind::U32, "ballot", active), "!=", number(0)));
  for (const u32 operand : node_->operands) evaluate_subgroup_ops_in(operand);
}

void Expressions::evaluate_subgroup_ops_in(u32 id) {
  if (id == none) return;
  const Expr& expr = module_.exprs[id];
  if (!expr.is_subgroup_op()) {
    for (const u32 operand : expr.operands) evaluate_subgroup_ops_in(operand);
    return;
  }
  Value result = subgroup_op(id);
  result.term = out_.named(std::move(result.term));
  evaluated_.emplace(id, std::move(result));
}

}  // namespace lockstep::vyre
