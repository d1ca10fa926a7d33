// What names mean, and the parts of a kernel that are evaluated before it runs.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "ir/codes.h"
#include "ir/evaluate.h"
#include "support/text.h"
#include "text/builtins.h"
#include "text/codes.h"
#include "text/expander.h"
#include "text/unknown_names.h"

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

void require_constant_rows(const Sources& sources, const ProgramData& program, RowId start, SourcePosition at,
                           std::string_view what) {
  for (RowId id = start; id < program.rows.size(); ++id) {
    if (may_be_constant(program, id)) continue;
    sources.fail(
        codes::not_constant, at, fmt::format("{} must be known before the kernel runs", what),
        "compute it from literals, constants and generic parameters, with no variable, loop or `if`.");
  }
}

bool is_among(std::string_view name, const std::vector<std::string_view>& names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace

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
  const Statement* const constant = module_.constant(name.name);
  return constant == nullptr ? nullptr : find_global(*constant);
}

const Binding* Expander::find_global(const Statement& constant) {
  if (const auto found = globals_.find(&constant); found != globals_.end()) return &found->second;
  if (!constant.names[0].type.is_array)
    return &(globals_[&constant] = ConstBinding{&constant, global_window});
  const SymbolId id = as_constant(constant, global_window, constant.at, [&] { return table(constant); });
  return &(globals_[&constant] = SymbolBinding{id});
}

// Only a type hides a type, so a value may be named `u32` without harm.
std::optional<Type> Expander::find_type(const Expr& name) {
  const Type* const generic = name.is_builtin ? nullptr : std::get_if<Type>(scopes_.find(name.name));
  return generic != nullptr ? *generic : type_named(spelling(name));
}

Type Expander::type(const Expr& name) {
  if (name.kind != ExprKind::Name) {
    sources_.fail(codes::bad_generic, name.at, "this must be a type", "write a type such as `u32`.");
  }
  const std::optional<Type> type = find_type(name);
  if (!type) refuse_unknown(name, Wanted::Type);
  return *type;
}

Type Expander::scalar_type(const TypeSyntax& syntax) {
  if (syntax.is_array) {
    sources_.fail(
        codes::wrong_symbol_kind, syntax.element->at, "an array is no value",
        "declare it with `var`, `shared` or `const`, and let a function fill one that it is passed.");
  }
  return as_value_type(*syntax.element, type(*syntax.element));
}

Type Expander::as_value_type(const Expr& name, Type written) const {
  // A generic parameter may stand for an element type, and then also for the type of its loads.
  if (is_value(written) || name_of(written) != spelling(name)) return value_type(written);
  const u32 spare_bits = 32 - bit_width(written);
  std::string narrowing = fmt::format(", and so does `(x & 0x{:X})`", all_ones(written));
  if (is_signed(written)) narrowing = fmt::format(", and so does `(i32(x) << {0} >> {0})`", spare_bits);
  sources_.fail(
      codes::unsupported_type, name.at, fmt::format("{} is a type of elements only", name_of(written)),
      fmt::format("use {}, which is wider. A store into an array of {} narrows a value{}.",
                  name_of(value_type(written)), name_of(written), is_float(written) ? "" : narrowing));
}

Type Expander::element_type(const Expr& name) {
  const Type element = type(name);
  if (is_element(element)) return element;
  sources_.fail(codes::unsupported_type, name.at, "elements cannot be bool",
                "use u8, and store `u32(condition)`.");
}

SymbolBinding Expander::array(const Expr& name) {
  const bool is_name = name.kind == ExprKind::Name;
  const Binding* const binding = is_name ? find(name) : nullptr;
  if (is_name && binding == nullptr) refuse_unknown(name, Wanted::Value);
  const auto* const found = std::get_if<SymbolBinding>(binding);
  if (found != nullptr && (symbol(found->id).is_buffer() || symbol(found->id).is_array())) return *found;
  sources_.fail(codes::wrong_symbol_kind, name.at,
                (is_name ? sources_.quoted(name.name) : "this") + " is neither a buffer nor an array",
                "name a buffer such as `a: in u32[]`, or an array such as `var a: u32[8];`.");
}

RowId Expander::named_value(const Expr& name) {
  const Binding* const binding = find(name);
  if (binding == nullptr) return builtin_value(name);
  if (const auto* bound = std::get_if<ValueBinding>(binding)) return bound->row;
  if (const auto* constant = std::get_if<ConstBinding>(binding)) return const_value(*constant, name.at);
  if (const auto* literal = std::get_if<Literal>(binding)) return out_.literal(*literal, name.at);
  if (const auto* constant = std::get_if<Constant>(binding)) {
    const RowId row = out_.constant(constant->type, constant->bits, name.at);
    if (constant->is_f32_by_default) out_.set_traits(row, trait::constant | trait::f32_by_default);
    return row;
  }
  if (const auto* tuple = std::get_if<TupleBinding>(binding)) refuse_as_value(name, tuple->rows.size());
  const auto* const bound = std::get_if<SymbolBinding>(binding);
  if (bound == nullptr) refuse_unknown(name, Wanted::Value);

  const SymbolKind kind = symbol(bound->id).kind;
  if (kind == SymbolKind::Variable) return out_.emit(Op::Get, {}, name.at, bound->id);
  if (kind == SymbolKind::Scalar) return out_.emit(Op::Scalar, {}, name.at, bound->id);
  sources_.fail(codes::wrong_symbol_kind, name.at,
                sources_.quoted(name.name) + " has many elements, not one value",
                "take one with `[index]`, or their number with `len(...)`.");
}

RowId Expander::builtin_value(const Expr& name) {
  const std::string_view word = spelling(name);
  if (word == "inf" || word == "nan") return out_.literal({word}, name.at);
  if (word == info(Op::Lane).spelling) return out_.emit(Op::Lane, {}, name.at);
  const OpInfo* const op = op_named(word);
  if (op == nullptr || op->notation != Notation::Axis) refuse_unknown(name, Wanted::Value);
  sources_.fail(codes::wrong_symbol_kind, name.at, in_quotes(word) + " has three axes",
                fmt::format("write `{}.x`, `.y` or `.z`.", word));
}

RowId Expander::const_value(const ConstBinding& constant, SourcePosition at) {
  const Statement& declaration = *constant.declaration;
  const RowId start = out_.next_row();
  const RowId result = as_constant(declaration, constant.window, at, [&] {
    const RowId row = value(*declaration.value);
    const TypeSyntax& syntax = declaration.names[0].type;
    if (syntax.element != nullptr) {
      const bool is_constant = out_.is_constant(row);
      out_.close(require(row, *declaration.value, {scalar_type(syntax), "the value", true}));
      if (is_constant) out_.set_traits(row, trait::constant);
    } else if (out_.is_constant(row) && out_.is_open(row) && is_integer(out_.type_of(row)) &&
               out_.open_literal(row) == nullptr) {
      out_.note_name(row, declaration.names[0].name, trait::integer_constant);
    }
    return row;
  });
  // A constant inside another is checked with it.
  if (!is_static_) require_constant_rows(sources_, out_.program, start, declaration.value->at, "a constant");
  // Whether a number fits is decided by its use, so that is the line to show.
  if (result >= start) out_.program.rows.positions[result] = at;
  out_.mark(result, mark::named);
  return result;
}

Constant Expander::fold_and_drop(RowId id, RowId start, SourcePosition at, std::string_view what) {
  require_constant_rows(sources_, out_.program, start, at, what);
  const Constant result = out_.fold(out_.close(id), at, what);
  out_.truncate(start);
  return result;
}

/// `type` is `Void` where any will do.
Constant Expander::constant(const Expr& expr, Type type, std::string_view what) {
  const RowId start = out_.next_row();
  const bool was_static = std::exchange(is_static_, true);
  const RowId row = value(expr);
  is_static_ = was_static;
  return fold_and_drop(type == Type::Void ? row : require(row, expr, {type, what, true}), start, expr.at,
                       what);
}

u32 Expander::length(const Expr& expr, std::string_view what) {
  const Constant length = out_.with_checks(Checks::Off, [&] { return constant(expr, Type::Void, what); });
  if (!is_integer(length.type)) {
    sources_.fail(
        codes::type_mismatch, expr.at,
        fmt::format("{} is {}, but must be an integer", what, name_of(length.type)),
        "write it with integers; or, if dropping its fraction is meant, convert it with `u32(...)`.");
  }
  if (!length.is_exact || static_cast<u64>(sign_extended(length.type, length.bits)) > all_ones(Type::U32)) {
    sources_.fail(codes::bad_size, expr.at, fmt::format("{} is negative, overflows or divides by zero", what),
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
  const Type element = element_type(*declared.type.element);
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
  const bool is_global = module_.constant(declared.name) == &declaration;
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

void Expander::refuse_unknown(const Expr& name, Wanted wanted) {
  std::vector<std::string_view> values;
  std::vector<std::string_view> types;
  std::vector<std::string_view> functions;
  for (const Name local : scopes_.visible_names()) {
    (std::holds_alternative<Type>(*scopes_.find(local)) ? types : values).push_back(sources_.spelling(local));
  }
  for (const Statement& constant : module_.tree().constants)
    values.push_back(sources_.spelling(constant.names[0].name));
  for (const Function& function : module_.tree().functions)
    functions.push_back(sources_.spelling(function.name));
  const std::vector<std::string_view> builtin_values = builtin_value_names();
  const std::span builtin_types = std::span(type_names).subspan(1);
  std::vector<std::string_view> builtin_functions = builtin_function_names();
  builtin_functions.insert(builtin_functions.end(), builtin_types.begin(), builtin_types.end());

  const std::string_view word = spelling(name);
  const auto misspelled = [&](std::span<const std::string_view> own,
                              std::span<const std::string_view> builtin, const std::string& otherwise) {
    return slip_fix(word, builtin).value_or(suggest(word, own, otherwise));
  };
  std::string fix;
  if (wanted == Wanted::Type) {
    fix = foreign_type_fix(word).value_or(misspelled(
        types, builtin_types,
        "use bool, u32, i32, u64, i64, f32 or f64, or for elements u8, i8, u16, i16, f16 or bf16."));
  } else if (wanted == Wanted::Function) {
    fix = foreign_function_fix(word).value_or(
        misspelled(functions, builtin_functions,
                   "declare it with `fn`, or import the file that does; docs/ops.md and docs/maths.md list "
                   "the built-in functions."));
    if (is_among(word, values) || is_among(word, builtin_values))
      fix = "this is a value: index it with square brackets, or multiply it with `*`.";
    for (const Function& kernel : module_.tree().kernels) {
      if (kernel.name == name.name) fix = "a kernel cannot be called: move its body into an `fn`.";
    }
  } else {
    fix = foreign_value_fix(word).value_or(misspelled(
        values, builtin_values, "declare it with `let` or `var` before this line, in a block around it."));
    if (is_among(word, functions) || is_among(word, types) || is_among(word, builtin_functions))
      fix = "this is a function or a type: call it, with round brackets.";
  }
  constexpr std::array nouns = {"value", "function", "type"};
  sources_.fail(
      codes::unknown_name, name.at,
      fmt::format("there is no {} named {}", nouns[static_cast<std::size_t>(wanted)], in_quotes(word)), fix);
}

}  // namespace lockstep::text
