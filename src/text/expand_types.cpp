// Values of the wrong type. A fix leads toward the type that loses nothing, and says what any other would
// lose.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/codes.h"
#include "support/text.h"
#include "text/expander.h"
#include "text/lexer.h"
#include "text/syntax_text.h"

namespace lockstep::text {
namespace {

/// Whether a conversion keeps every value. From an integer to a float it may round, as all work on floats
/// does.
bool widens(Type from, Type to) {
  if (from == Type::Bool || to == Type::Bool) return from == Type::Bool;
  if (is_float(from) != is_float(to)) return is_float(to);
  return size_of(from) < size_of(to) && (is_signed(to) || !is_signed(from));
}

/// No type holds both `u64` and a signed type, and there `i64` loses the least.
Type common_type(Type a, Type b) {
  if (widens(a, b)) return b;
  return widens(b, a) ? a : Type::I64;
}

/// As in "`u64(a) * u64(b)`". An integer quotient may be meant in two ways, so both are given.
std::string widened(const Expr& expr, Type from, Type to) {
  const std::string by_operands = converted_text(expr, to, Quotients::ByOperands);
  const std::string whole = converted_text(expr, to, Quotients::Whole);
  if (by_operands == whole || is_float(from) == is_float(to)) return in_quotes(by_operands);
  return fmt::format("{} (or {}, to divide as integers)", in_quotes(by_operands), in_quotes(whole));
}

std::string_view when_narrowing_is_right(Type from, Type to) {
  if (is_float(to)) return "if 7 digits are enough";
  return is_float(from) ? "if dropping its fraction is meant" : "if its value always fits";
}

bool is_whole_number(const Literal& literal) {
  const LiteralBits parsed = literal_bits(literal, Type::F64);
  const auto number = std::bit_cast<f64>(parsed.bits);
  return parsed.fault == LiteralFault::None && number >= 0 && number < 0x1p31 && std::trunc(number) == number;
}

bool is_at(const Expr& expr, SourcePosition at) {
  return expr.at.file == at.file && expr.at.line == at.line && expr.at.column == at.column;
}

bool is_written_in(const Expr& expr, SourcePosition at) {
  return is_at(expr, at) ||
         std::ranges::any_of(expr.arguments(), [&](const Expr* part) { return is_written_in(*part, at); });
}

/// What this step may lose that it would keep in the type `to`, as the end of "if the `/` on line 3 ...".
std::optional<std::string_view> loss_of(const Row& step, Type to) {
  if (step.type == Type::F32) {
    const bool rounds = step.op == Op::Add || step.op == Op::Sub || step.op == Op::Mul || step.op == Op::Div;
    if (rounds) return "needs more than 7 digits";
  } else if (step.op == Op::Div && is_float(to)) {
    return "is to keep its fraction";
  } else if (step.op == Op::Sub && !is_signed(step.type) && (is_float(to) || is_signed(to))) {
    return "may go below 0";
  }
  return std::nullopt;
}

bool mentions(const Expr& expr, Name name) {
  return (expr.kind == ExprKind::Name && expr.name == name) ||
         std::ranges::any_of(expr.operands, [&](const Expr* part) { return mentions(*part, name); });
}

/// Whether the first generic parameter is a type with a default, which decides the result and nothing else.
bool has_default_result(const Function& function) {
  if (function.generics.empty() || function.results.size() != 1) return false;
  const Generic& first = function.generics[0];
  const auto is_typed_by_it = [&](const Declared& parameter) {
    return mentions(*parameter.type.element, first.name);
  };
  return first.kind == GenericKind::Type && first.fallback != nullptr &&
         mentions(*function.results[0].element, first.name) &&
         std::ranges::none_of(function.parameters, is_typed_by_it);
}

/// The call that stands at `at` inside `expr`, or null.
const Expr* call_at(const Expr& expr, SourcePosition at) {
  if (expr.kind == ExprKind::Call && is_at(expr, at)) return &expr;
  for (const Expr* part : expr.arguments()) {
    if (const Expr* const found = call_at(*part, at)) return found;
  }
  return nullptr;
}

/// The fix for an `f32` that comes from a call which would give an `f64` if it were asked to. A conversion
/// cannot bring back the digits that were never computed.
std::optional<std::string> wider_call_fix(Sources& sources, const Module& module, const ProgramData& program,
                                          RowId row, const Expr& expr) {
  constexpr std::size_t most_rows = 64;
  std::vector<RowId> rows = {row};
  for (std::size_t i = 0; i < std::min(rows.size(), most_rows); ++i) {
    const Row step = program.rows[rows[i]];
    if (step.type != Type::F32) continue;
    for (const InlinedCall& call : program.calls) {
      if (rows[i] < call.begin || rows[i] >= call.end || module.is_standard(call.position)) continue;
      const Function* const function = module.function(sources.intern(call.function), call.position);
      if (function == nullptr || !has_default_result(*function)) continue;
      const Expr* const written = call_at(expr, call.position);
      const bool is_shown = written != nullptr && written->generic_count == 0;
      const std::string arguments = is_shown ? source_text(*written).substr(written->text.size()) : "(...)";
      return fmt::format("write {}{}, since a conversion would keep only the 24 bits of an f32.",
                         in_quotes(printed_name(call.function) + "<f64>" + arguments),
                         written != nullptr ? "" : " on " + sources.describe(call.position, expr.at));
    }
    if (info(step.op).group == OpGroup::Arithmetic)
      rows.insert(rows.end(), step.operands.begin(), step.operands.begin() + step.operand_count());
  }
  return std::nullopt;
}

}  // namespace

/// A conversion comes too late for what was lost on the way to a `let`. This gives the start of a fix that
/// says so, or nothing.
std::string Expander::earlier_loss(RowId row, const Expr& expr, Type to) const {
  constexpr std::size_t most_rows = 64;
  std::vector<RowId> rows = {row};
  for (std::size_t i = 0; i < std::min(rows.size(), most_rows); ++i) {
    const Row step = out_.program.rows[rows[i]];
    if (step.type != out_.type_of(row) || info(step.op).group != OpGroup::Arithmetic) continue;
    const SourcePosition at = out_.program.rows.positions[rows[i]];
    if (const auto loss = loss_of(step, to); loss && !is_written_in(expr, at) && !module_.is_standard(at)) {
      return fmt::format("if the `{}` on {} {}, convert its operands to {} there; otherwise ",
                         info(step.op).spelling, sources_.describe(at, expr.at), *loss, name_of(to));
    }
    rows.insert(rows.end(), step.operands.begin(), step.operands.begin() + step.operand_count());
  }
  return "";
}

bool Expander::can_be(RowId row, Type type) const {
  if (!out_.is_open(row)) return out_.type_of(row) == type;
  return !is_float(out_.type_of(row)) || !is_integer(type);
}

/// `type`, or an array of it in the shape of `shape`, which may be null.
std::string Expander::type_text(Type type, const Layout* shape) const {
  Layouts layouts(sources_);
  return shape == nullptr ? std::string(name_of(type)) : layouts.name(layouts.with_scalar(*shape, type));
}

std::string Expander::mismatch(const Target& target, Type found) const {
  return fmt::format("{} is {}, but must be {}", target.what, type_text(found, target.layout),
                     type_text(target.type, target.layout));
}

/// That of the `var` of which this variable is a part.
Expander::Declaration Expander::declaration_of(SymbolId variable) const {
  if (const auto after = aggregate_variables_.upper_bound(variable); after != aggregate_variables_.begin()) {
    const auto& [first, aggregate] = *std::prev(after);
    if (variable - first < aggregate.second->size())
      return {"var " + printed_name(sources_.spelling(aggregate.first)), aggregate.second};
  }
  return {"var " + printed_name(symbol(variable).name), nullptr};
}

/// The declaration that gave this value its type, though nothing asked for that type.
/// A float's digits are lost there already, so floats are followed through arithmetic.
std::optional<Expander::Declaration> Expander::untyped_declaration(RowId row) const {
  constexpr std::size_t most_rows = 64;
  std::vector<RowId> rows = {row};
  for (std::size_t i = 0; i < std::min(rows.size(), most_rows); ++i) {
    const Row found = out_.program.rows[rows[i]];
    if (found.type != out_.type_of(row)) continue;
    const bool is_users = !module_.is_standard(out_.program.rows.positions[rows[i]]);
    if (const std::optional<Name> name = out_.untyped_name(rows[i]); name && is_users) {
      const auto array = untyped_arrays_.find(rows[i]);
      return Declaration{"let " + printed_name(sources_.spelling(*name)),
                         array == untyped_arrays_.end() ? nullptr : array->second};
    }
    if (is_users && found.op == Op::Get && untyped_variables_.contains(found.symbol()))
      return declaration_of(found.symbol());
    if (!is_float(found.type) || info(found.op).group != OpGroup::Arithmetic) continue;
    rows.insert(rows.end(), found.operands.begin(), found.operands.begin() + found.operand_count());
  }
  return std::nullopt;
}

/// The fix that brings a value to a wider type, or to the type of the other operand, by way of its
/// declaration.
std::optional<std::string> Expander::redeclaration(RowId row, Type type, SourcePosition at) const {
  const Type own = out_.type_of(row);
  if (type == Type::F64 && out_.is_f32_by_default(row)) out_.refuse_widening(at);
  if (is_float(own) != is_float(type) || type == Type::Bool || size_of(type) < size_of(own))
    return std::nullopt;
  if (is_signed(own) && !is_signed(type)) return std::nullopt;
  const std::optional<Declaration> declaration = untyped_declaration(row);
  if (!declaration) return std::nullopt;
  return fmt::format("declare `{}: {}`, since its numbers alone make it {}.", declaration->text,
                     type_text(type, declaration->layout), type_text(own, declaration->layout));
}

std::string Expander::holder_fix(const Target& target, Type found) const {
  if (!target.symbol) return fmt::format("declare it as {}", type_text(found, target.layout));
  const Symbol& holder = symbol(*target.symbol);
  if (holder.kind != SymbolKind::Variable)
    return fmt::format("declare the elements of {} as {}", in_quotes(holder.name), name_of(found));
  const Declaration declaration = declaration_of(*target.symbol);
  if (declaration.layout != nullptr && !declaration.layout->is_uniform())
    return fmt::format("declare the field with {} in place of {}", name_of(found), name_of(target.type));
  const bool takes_its_type = untyped_variables_.contains(*target.symbol) && !is_signed(target.type);
  return fmt::format("declare `{}: {}`", declaration.text,
                     type_text(takes_its_type ? found : common_type(found, target.type), declaration.layout));
}

RowId Expander::require(RowId row, const Expr* expr, SourcePosition at, const Target& target) {
  const Type type = target.type;
  if (can_be(row, type) || type == Type::Bool) return out_.require(row, type, at, target.what);

  const Type found = out_.type_of(row);
  const std::string conversion = fmt::format("`{}(...)`", name_of(type));
  if (type == Type::F64 && expr != nullptr) {
    if (const auto wider = wider_call_fix(sources_, module_, out_.program, row, *expr))
      sources_.fail(codes::type_mismatch, at, mismatch(target, found), *wider);
  }
  std::string fix;
  if (const std::optional<std::string> declaration = redeclaration(row, type, at)) {
    fix = *declaration;
  } else if (widens(found, type)) {
    fix = fmt::format("{}convert it with {}{}.", expr != nullptr ? earlier_loss(row, *expr, type) : "",
                      conversion, expr != nullptr ? ", as in " + widened(*expr, found, type) : "");
  } else {
    fix = fmt::format("{}, convert it with {}.", when_narrowing_is_right(found, type), conversion);
    if (target.is_declared) fix = fmt::format("{}; or, {}", holder_fix(target, found), fix);
  }
  sources_.fail(codes::type_mismatch, at, mismatch(target, found), fix);
}

Expander::Target Expander::target_of(const Layout& layout, std::string_view what, bool is_declared) {
  return {layout.scalar, what, is_declared, {}, layout.kind == Layout::Kind::Scalar ? nullptr : &layout};
}

Value Expander::conform(Value value, const Expr* expr, SourcePosition at, const Target& target) {
  if (value.is_scalar() && target.layout == nullptr) return require(value.first, expr, at, target);
  const Layout& found = layout_of(value);
  const Layout& wanted = target.layout != nullptr ? *target.layout : Layouts::scalar(target.type);
  if (has_same_shape(found, wanted)) {
    count_work(wanted.size(), at);
    for (u32 i = 0; i < wanted.size(); ++i) require(part(value, i), expr, at, target);
    return {wanted, value.first};
  }
  if (&found == &wanted) return value;

  std::string fix = fmt::format("give {} here{}.", layouts_.name(wanted),
                                target.is_declared ? ", or declare it as " + layouts_.name(found) : "");
  if (target.layout == nullptr) {
    fix = scalar_fix(found, expr);
  } else if (wanted.kind == Layout::Kind::Record && found.record != wanted.record) {
    fix = fmt::format("build one, as in {}.", building_text(*wanted.record));
  } else if (value.is_scalar() && wanted.is_uniform()) {
    fix = fmt::format("for that value in every element, write `{}({})`.", layouts_.name(wanted),
                      expr != nullptr ? source_text(*expr) : "...");
  }
  sources_.fail(
      codes::type_mismatch, at,
      fmt::format("{} is {}, but must be {}", target.what, layouts_.name(found), layouts_.name(wanted)), fix);
}

/// How to get a scalar from a record or an array. `expr` may be null.
std::string Expander::scalar_fix(const Layout& layout, const Expr* expr) const {
  const std::string text = expr != nullptr ? source_text(*expr) : "...";
  if (layout.scalar == Type::Bool) {
    return fmt::format("write {} or {}.", in_quotes("all(" + text + ")"), in_quotes("any(" + text + ")"));
  }
  const bool is_infix =
      expr != nullptr && (expr->kind == ExprKind::Operator || expr->kind == ExprKind::Product);
  const std::string whole = is_infix ? "(" + text + ")" : text;
  if (layout.kind == Layout::Kind::Array)
    return fmt::format("take one element, as in {}.",
                       in_quotes(whole + (layout.is_matrix() ? "[0, 0]" : "[0]")));
  return fmt::format("take one field, as in {}.",
                     in_quotes(whole + "." + printed_name(sources_.spelling(layout.fields[0].name))));
}

/// As in "`Body(mass: ..., id: ...)`".
std::string Expander::building_text(const TypeDeclaration& record) const {
  std::string fields;
  for (const Declared& field : record.fields)
    fields += (fields.empty() ? "" : ", ") + printed_name(sources_.spelling(field.name)) + ": ...";
  return in_quotes(fmt::format("{}({})", printed_name(sources_.spelling(record.name)), fields));
}

/// `target op= value`. Narrowing a float first would change the result by more than its last rounding.
void Expander::require_update(RowId row, const Expr& expr, const Target& target) {
  const Type found = out_.type_of(row);
  if (can_be(row, target.type) || !is_float(found) || widens(found, target.type) ||
      target.type == Type::Bool) {
    require(row, expr, target);
    return;
  }
  sources_.fail(codes::type_mismatch, expr.at, mismatch(target, found), holder_fix(target, found) + ".");
}

void Expander::require_operands(const OpInfo& op, std::span<const RowId> rows, Exprs exprs,
                                SourcePosition at) {
  std::optional<std::size_t> typed;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (op.operands[i] == 'u')
      require(rows[i], *exprs[i], {Type::U32, op.op == Op::Shuffle ? "the lane" : "the count"});
    if (op.operands[i] == 'T' && !typed && !out_.is_open(rows[i])) typed = i;
  }
  if (!typed) return;
  const Type type = out_.type_of(rows[*typed]);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (op.operands[i] != 'T' || can_be(rows[i], type)) continue;
    sources_.fail(
        codes::type_mismatch, out_.is_open(rows[i]) ? exprs[i]->at : at,
        fmt::format("the operands of `{}` are {} and {}, but must have one type",
                    op.op == Op::For ? ".." : op.spelling, name_of(type), name_of(out_.type_of(rows[i]))),
        operands_fix(op, {rows[*typed], rows[i]}, {exprs[*typed], exprs[i]}));
  }
  if (is_integer(type) && !op.types.contains(type) && op.types.contains(Type::F32)) {
    const Type real = size_of(type) == 8 ? Type::F64 : Type::F32;
    sources_.fail(codes::unsupported_type, at,
                  fmt::format("`{}` does not take {}", op.spelling, name_of(type)),
                  fmt::format("convert it to a float, as in {}.", widened(*exprs[*typed], type, real)));
  }
}

/// The first operand is settled, and the second may be open.
std::string Expander::operands_fix(const OpInfo& op, const std::array<RowId, 2>& rows,
                                   const std::array<const Expr*, 2>& exprs) const {
  const std::array types = {out_.type_of(rows[0]), out_.type_of(rows[1])};
  const Literal* const literal = out_.open_literal(rows[1]);
  if (literal != nullptr && is_whole_number(*literal) &&
      (op.result == 'b' || !op.types.contains(Type::F32))) {
    return fmt::format("write `{}({})` for {}.", name_of(types[0]), literal->digits,
                       in_quotes(literal->digits));
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (types[1 - i] == Type::F64) {
      if (const auto wider = wider_call_fix(sources_, module_, out_.program, rows[i], *exprs[i]))
        return *wider;
    }
    if (const std::optional<std::string> fix = redeclaration(rows[i], types[1 - i], exprs[i]->at))
      return *fix;
  }
  Type common = common_type(types[0], types[1]);
  if (out_.is_open(rows[1]) && size_of(types[0]) == 8) common = Type::F64;
  std::string fix;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (types[i] == common || out_.is_open(rows[i])) continue;
    fix += fix.empty() ? earlier_loss(rows[i], *exprs[i], common) + "write" : ", and";
    fix += fmt::format(" {} for {}", widened(*exprs[i], types[i], common), in_quotes(source_text(*exprs[i])));
    if (types[i] == Type::U64 && common == Type::I64) fix += ", if that is below 2^63";
    if (is_integer(types[i]) && common == Type::F32) fix += "; integers above 2^24 need f64 to stay exact";
  }
  if (op.op == Op::Rem && is_signed(types[0]))
    fix +=
        "; `%` keeps the sign of its left operand, so to wrap a negative index, add the right operand to it "
        "first";
  return fix + ".";
}

}  // namespace lockstep::text
