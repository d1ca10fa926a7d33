// What names mean, and the parts of a kernel that are evaluated before it runs.
#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "ir/codes.h"
#include "ir/evaluate.h"
#include "support/text.h"
#include "text/builtins.h"
#include "text/codes.h"
#include "text/expander.h"
#include "text/maths_functions.h"

namespace lockstep::text {
namespace {

/// Sees no local name.
constexpr Window global_window{0, 0};

bool may_be_constant(const ProgramData& program, RowId id) {
  const Op op = program.rows.ops[id];
  if (op == Op::Len) return program.symbol_of(id).is_array();
  if (op == Op::Load) return program.symbol_of(id).kind == SymbolKind::Table;
  return op == Op::Const || info(op).group == OpGroup::Arithmetic;
}

bool has_axes(std::string_view builtin) {
  const OpInfo* const op = op_named(builtin);
  return op != nullptr ? op->notation == Notation::Axis
                       : builtin == workgroup_name || builtin == threads_name;
}

}  // namespace

void Expander::require_constant_rows(RowId start, SourcePosition at, std::string_view what) const {
  for (RowId id = start; id < out_.next_row(); ++id) {
    if (may_be_constant(out_.program, id)) continue;
    sources_.fail(
        codes::not_constant, at, fmt::format("{} must be known before the kernel runs", what),
        "compute it from literals, constants and generic parameters, with no variable, loop or `if`.");
  }
}

/// Runs `compute` where a constant was declared, and not where it is used.
template <class Compute>
auto Expander::as_constant(const Statement& declaration, Window window, SourcePosition at, Compute compute) {
  const Nesting nesting(*this, at);
  if (!in_progress_.insert(&declaration).second) {
    sources_.fail(codes::recursive_definition, at,
                  sources_.quoted(declaration.names[0].name) + " is defined by way of itself",
                  "compute it from other constants.");
  }
  const Window outer_window = std::exchange(scopes_.window, window);
  const bool was_static = std::exchange(is_static_, true);
  const auto result = out_.with_checks(out_.checks_of_definitions(), compute);
  is_static_ = was_static;
  scopes_.window = outer_window;
  in_progress_.erase(&declaration);
  return result;
}

const Binding* Expander::find(const Expr& name) {
  if (name.is_builtin) return nullptr;
  if (const Binding* local = scopes_.find(name.name)) return local;
  const Statement* const constant = module_.constant(name.name, name.at);
  return constant == nullptr ? nullptr : find_global(*constant);
}

const Binding* Expander::find_global(const Statement& constant) {
  if (const auto found = globals_.find(&constant); found != globals_.end()) return &found->second;
  if (!constant.names[0].type.is_array)
    return &(globals_[&constant] = ConstBinding{&constant, global_window});
  const SymbolId id = as_constant(constant, global_window, constant.at, [&] { return table(constant); });
  return &(globals_[&constant] = SymbolBinding{id});
}

Value Expander::named_value(const Expr& name) {
  if (name.generic_count > 0) {
    sources_.fail(codes::type_mismatch, name.at, "this is a type, where a value is needed",
                  "write a number or a constant; to call a function, add round brackets.");
  }
  const Binding* const binding = find(name);
  if (binding == nullptr) return builtin_value(name);
  if (const auto* bound = std::get_if<Value>(binding)) return *bound;
  if (const auto* variable = std::get_if<VariableBinding>(binding))
    return read(place_of(*variable), name, name.at);
  if (const auto* constant = std::get_if<ConstBinding>(binding)) return const_value(*constant, name.at);
  if (const auto* literal = std::get_if<Literal>(binding)) return out_.literal(*literal, name.at);
  if (const auto* constant = std::get_if<Constant>(binding)) {
    const RowId row = out_.constant(constant->type, constant->bits, name.at);
    if (constant->is_f32_by_default) out_.set_traits(row, trait::constant | trait::f32_by_default);
    return row;
  }
  if (const auto* tuple = std::get_if<TupleBinding>(binding)) refuse_as_value(name, tuple->members.size());
  const auto* const bound = std::get_if<SymbolBinding>(binding);
  if (bound == nullptr) refuse_unknown(name, Wanted::Value);
  if (symbol(bound->id).kind == SymbolKind::Scalar) return out_.emit(Op::Scalar, {}, name.at, bound->id);
  return read({.kind = Place::Kind::Array}, name, name.at);
}

RowId Expander::builtin_value(const Expr& name) {
  const std::string_view word = spelling(name);
  if (word == "inf" || word == "nan") return out_.literal({word}, name.at);
  for (const maths::NamedNumber& constant : maths::constants) {
    if (word == constant.name) return out_.literal({constant.digits}, name.at);
  }
  if (word == info(Op::Lane).spelling) return out_.emit(Op::Lane, {}, name.at);
  if (!has_axes(word)) refuse_unknown(name, Wanted::Value);
  sources_.fail(codes::wrong_symbol_kind, name.at, in_quotes(word) + " has three axes",
                fmt::format("write `{}.x`, `.y` or `.z`.", word));
}

/// Nothing unless `member` is one such as `gid.x`.
std::optional<RowId> Expander::builtin_axis(const Expr& member) {
  const Expr& whole = *member.operands[0];
  if (whole.kind != ExprKind::Name || find(whole) != nullptr || !has_axes(spelling(whole)))
    return std::nullopt;
  const std::size_t axis = std::string_view("xyz").find(member.text);
  if (member.text.size() != 1 || axis == std::string_view::npos) {
    sources_.fail(codes::unknown_name, member.at,
                  fmt::format("`{}` has no axis {}", spelling(whole), in_quotes(member.text)),
                  "write `.x`, `.y` or `.z`.");
  }
  if (const OpInfo* id = op_named(spelling(whole))) return out_.emit(id->op, {}, member.at, axis);
  if (spelling(whole) == threads_name) return thread_count(static_cast<u32>(axis), member.at);
  if (!has_workgroup_size_) {
    sources_.fail(codes::recursive_definition, member.at, "the workgroup's size is not known yet here",
                  "name the size with `const`, and use that both here and in `workgroup(...)`.");
  }
  return out_.constant(Type::U32, out_.program.workgroup[axis], member.at);
}

Value Expander::const_value(const ConstBinding& constant, SourcePosition at) {
  const Statement& declaration = *constant.declaration;
  const TypeSyntax& syntax = declaration.names[0].type;
  const RowId start = out_.next_row();
  const Value result = as_constant(declaration, constant.window, at, [&] {
    const Expr& definition = *declaration.value;
    const Value given = value(definition);
    if (syntax.element == nullptr) return given;
    return conform(given, &definition, definition.at, target_of(value_layout(syntax), "the value"));
  });
  // A record's parts are closed and named already.
  const u32 parts = layout_of(result).is_uniform() ? layout_of(result).size() : 0;
  for (u32 i = 0; i < parts; ++i) {
    const RowId row = part(result, i);
    if (out_.is_constant(row) && syntax.element != nullptr) {
      out_.with_checks(out_.checks_of_definitions(), [&] {
        out_.set_traits(out_.close(row), trait::constant);
        return row;
      });
    } else if (out_.is_constant(row) && out_.is_open(row) && is_integer(out_.type_of(row)) &&
               out_.open_literal(row) == nullptr) {
      out_.note_name(row, declaration.names[0].name, trait::integer_constant);
    }
    // Whether a number fits is decided by its use, so that is the line to show.
    if (row >= start) out_.program.rows.positions[row] = at;
    out_.mark(row, mark::named);
  }
  // A constant inside another is checked with it.
  if (!is_static_) require_constant_rows(start, declaration.value->at, "a constant");
  return result;
}

Constant Expander::fold_and_drop(RowId id, RowId start, SourcePosition at, std::string_view what) {
  require_constant_rows(start, at, what);
  const Constant result = out_.fold(out_.close(id), at, what);
  out_.truncate(start);
  return result;
}

/// `type` is `Void` where any will do.
Constant Expander::constant(const Expr& expr, Type type, std::string_view what) {
  const RowId start = out_.next_row();
  const bool was_static = std::exchange(is_static_, true);
  const RowId row = scalar(expr);
  is_static_ = was_static;
  return fold_and_drop(type == Type::Void ? row : require(row, expr, {type, what, true}), start, expr.at,
                       what);
}

u32 Expander::length(const Expr& expr, std::string_view what) {
  return as_length(out_.with_checks(Checks::Off, [&] { return constant(expr, Type::Void, what); }), expr.at,
                   what);
}

u32 Expander::as_length(const Constant& length, SourcePosition at, std::string_view what) const {
  if (!is_integer(length.type)) {
    sources_.fail(
        codes::type_mismatch, at, fmt::format("{} is {}, but must be an integer", what, name_of(length.type)),
        "write it with integers; or, if dropping its fraction is meant, convert it with `u32(...)`.");
  }
  if (!length.is_exact || static_cast<u64>(sign_extended(length.type, length.bits)) > all_ones(Type::U32)) {
    sources_.fail(codes::bad_size, at, fmt::format("{} is negative, overflows or divides by zero", what),
                  "keep it, and each step of it, between 0 and 4294967295.");
  }
  return static_cast<u32>(length.bits);
}

/// A long name or text is copied at each inlining, and counts as the terms that would fill as much memory.
void Expander::count_copy(Name text) { out_.work += sources_.spelling(text).size() / sizeof(Row); }

SymbolId Expander::add_symbol(const Declared& declared, SymbolKind kind, Type type) {
  count_copy(declared.name);
  return out_.program.add_symbol({.name = std::string(sources_.spelling(declared.name)),
                                  .kind = kind,
                                  .type = type,
                                  .position = declared.at});
}

SymbolId Expander::table(const Statement& declaration) {
  const Declared& declared = declaration.names[0];
  const Type element = table_element(declared.type);
  const std::span<const Expr* const> items = declaration.value->operands;
  const auto count = static_cast<u32>(items.size());
  const u32 stated =
      declared.type.length == nullptr ? count : length(*declared.type.length, "a table's length");
  if (stated != count) {
    sources_.fail(codes::wrong_count, declaration.value->at,
                  fmt::format("{} has the length {}, but lists {}", sources_.quoted(declared.name), stated,
                              counted(count, "element")),
                  "list them all, or leave the length out, as in `u32[]`.");
  }

  // A file's table is made once, for all of its uses, wherever the first one stands.
  const bool is_global = module_.constant(declared.name, declared.at) == &declaration;
  const Checks checks = is_global && origin_ != Origin::Stored ? Checks::On : out_.checks;
  std::vector<std::byte> contents(items.size() * size_of(element));
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Constant item = out_.with_checks(
        checks, [&] { return constant(*items[i], value_type(element), "a table's element"); });
    const u64 bits = stored_bits(element, item.bits);
    if (is_integer(element) && loaded_value(element, bits) != item.bits) {
      sources_.fail(codes::bad_literal, items[i]->at,
                    fmt::format("{} does not fit {}", literal_text(item.type, item.bits), name_of(element)),
                    "give the table a wider type.");
    }
    std::memcpy(&contents[i * size_of(element)], &bits, size_of(element));
  }
  const SymbolId id = add_symbol(declared, SymbolKind::Table, element);
  out_.program.symbols[id].length = count;
  out_.program.symbols[id].contents = std::move(contents);
  return id;
}

void Expander::refuse_unknown(const Expr& name, Wanted wanted) const {
  refuse_unknown_name(sources_, module_, scopes_, name, wanted);
}

}  // namespace lockstep::text
