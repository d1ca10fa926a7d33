// Generic arguments: those that are given, and those that the other arguments imply.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/codes.h"
#include "support/text.h"
#include "text/builtins.h"
#include "text/codes.h"
#include "text/expander.h"
#include "text/syntax_text.h"

namespace lockstep::text {
namespace {

bool is_named(const Expr* expr, Name name) {
  return expr != nullptr && expr->kind == ExprKind::Name && expr->name == name && expr->generic_count == 0;
}

}  // namespace

std::vector<Binding> Expander::generic_arguments(const Signature& signature, Exprs given) {
  if (given.size() > signature.generics.size()) {
    sources_.fail(codes::wrong_count, given[signature.generics.size()]->at,
                  fmt::format("{} has {}", sources_.quoted(signature.name),
                              counted(signature.generics.size(), "generic parameter")),
                  "remove the surplus arguments.");
  }
  std::vector<Binding> bindings;
  bindings.reserve(given.size());
  for (std::size_t i = 0; i < given.size(); ++i)
    bindings.push_back(generic_argument(signature.generics[i], *given[i]));
  return bindings;
}

Binding Expander::generic_argument(const Generic& generic, const Expr& expr) {
  if (generic.kind == GenericKind::Type) return &type(expr);
  return generic.kind == GenericKind::Function ? function_named(expr) : constant_argument(generic, expr);
}

Binding Expander::function_named(const Expr& name) {
  if (name.kind != ExprKind::Name || name.generic_count > 0) {
    sources_.fail(codes::bad_generic, name.at, "this must be the name of a function, and no more",
                  "declare a function that does this with `fn`, and write its name here.");
  }
  if (const FunctionBinding* argument = function_argument(name)) return *argument;
  const Function* const function = user_function(name);
  if (function == nullptr && !is_builtin_function(spelling(name))) refuse_unknown(name, Wanted::Function);
  return FunctionBinding{&name, function};
}

Binding Expander::constant_argument(const Generic& generic, const Expr& expr) {
  const RowId start = out_.next_row();
  const bool was_static = std::exchange(is_static_, true);
  const RowId row = scalar(expr);
  is_static_ = was_static;
  if (const Literal* const open = out_.open_literal(row);
      open != nullptr && out_.type_of(row) == open->default_type()) {
    const Literal literal = *open;
    require_constant_rows(start, expr.at, "a generic argument");
    out_.truncate(start);
    return literal;
  }

  if (generic.type.element != nullptr) {
    if (const std::optional<Type> stated = type_named(spelling(*generic.type.element)))
      out_.settle(row, value_type(*stated));
  }
  // An integer made of literals stays free to take its type at each use.
  const bool stays_open = out_.is_open(row) && is_integer(out_.type_of(row));
  const bool is_f32_by_default = out_.is_f32_by_default(row) || (out_.is_open(row) && !stays_open);
  Constant folded = fold_and_drop(row, start, expr.at, "a generic argument");
  folded.is_f32_by_default = is_f32_by_default;
  if (!stays_open) return folded;
  if (!folded.is_exact) {
    sources_.fail(codes::bad_literal, expr.at, "this generic argument overflows or divides by zero",
                  "give it a type that holds it, as in `u64(1) << 40` or `i32(N) - 1`.");
  }
  const std::string_view digits = sources_.spelling(sources_.intern(literal_text(folded.type, folded.bits)));
  return digits.starts_with('-') ? Literal{digits.substr(1), true} : Literal{digits};
}

Literal Expander::literal_of(u32 count) {
  return {sources_.spelling(sources_.intern(std::to_string(count)))};
}

/// The value of a generic argument that is a number. `type` is `Void` where any will do.
Constant Expander::constant_of(const Binding& binding, Type type, SourcePosition at, std::string_view what) {
  const RowId start = out_.next_row();
  const auto* const typed = std::get_if<Constant>(&binding);
  const RowId row = typed != nullptr ? out_.constant(typed->type, typed->bits, at)
                                     : out_.literal(std::get<Literal>(binding), at);
  return fold_and_drop(type == Type::Void ? row : out_.require(row, type, at, what), start, at, what);
}

/// What `generic` must be for the type that is written as `pattern` to be `layout`.
std::optional<TypeArgument> Expander::match(const Expr& pattern, const Layout& layout, Name generic) const {
  if (is_named(&pattern, generic)) return TypeArgument{.type = &layout};
  if (pattern.kind != ExprKind::Name || pattern.generic_count == 0) return std::nullopt;
  const TypeDeclaration* const record = declared_type(pattern);
  std::vector<TypeArgument> arguments;
  if (record != nullptr) {
    if (record == layout.record) arguments = layout.arguments;
  } else if (spelling(pattern) == "mat") {
    if (layout.is_matrix())
      arguments = {{layout.element->element}, {nullptr, layout.count}, {nullptr, layout.element->count}};
  } else if (spelling(pattern) == "vec" ? layout.is_vector() : layout.kind == Layout::Kind::Array) {
    arguments = {{layout.element}, {nullptr, layout.count}};
  }
  for (std::size_t i = 0; i < std::min(arguments.size(), pattern.generics().size()); ++i) {
    const Expr& inner = *pattern.generics()[i];
    if (is_named(&inner, generic)) return arguments[i];
    if (arguments[i].type == nullptr) continue;
    if (const std::optional<TypeArgument> found = match(inner, *arguments[i].type, generic)) return found;
  }
  return std::nullopt;
}

/// Arrays in memory decide first, as their elements may be narrower than any value; literals decide last.
std::optional<Binding> Expander::infer(const Signature& signature, const Generic& generic,
                                       std::span<const Place> arguments) {
  if (generic.kind == GenericKind::Function) return std::nullopt;
  const bool is_count = generic.kind == GenericKind::Constant;
  const Layout* of_values = nullptr;
  const Layout* of_literals = nullptr;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const TypeSyntax& syntax = signature.parameters[i].type;
    const Place& argument = arguments[i];
    const bool is_in_memory = argument.kind == Place::Kind::Array;
    for (u32 axis = 0; is_in_memory && is_count && axis < syntax.axes(); ++axis) {
      const std::optional<u32> extent = fixed_extent(argument, axis);
      if (extent && is_named(syntax.extent(axis), generic.name)) return literal_of(*extent);
    }
    const std::optional<TypeArgument> found =
        match(*syntax.element, is_in_memory ? element_of(argument) : layout_of(argument), generic.name);
    if (!found || is_count != (found->type == nullptr)) continue;
    if (is_count) return literal_of(found->count);
    if (is_in_memory) return found->type;
    if (argument.kind != Place::Kind::Computed || !is_open(argument.value)) {
      if (of_values == nullptr) of_values = found->type;
    } else if (of_literals == nullptr || of_literals->scalar < found->type->scalar) {
      of_literals = found->type;  // Default types are in the order in which they give way.
    }
  }
  if (of_values != nullptr) return of_values;
  if (of_literals != nullptr && generic.fallback == nullptr) return of_literals;
  return std::nullopt;
}

void Expander::bind_generics(const Signature& signature, std::span<const Binding> given,
                             std::span<const Place> arguments, SourcePosition at) {
  for (std::size_t i = 0; i < signature.generics.size(); ++i) {
    const Generic& generic = signature.generics[i];
    std::optional<Binding> binding = i < given.size() ? given[i] : infer(signature, generic, arguments);
    if (!binding && generic.fallback != nullptr) binding = generic_argument(generic, *generic.fallback);
    if (!binding) refuse_missing_generic(signature, generic, arguments, at);
    if (generic.type.element != nullptr) {
      binding = constant_of(*binding, scalar_type(generic.type), at,
                            "the generic argument for " + sources_.quoted(generic.name));
    }
    scopes_.bind(generic.name, std::move(*binding));
  }
}

void Expander::refuse_missing_generic(const Signature& signature, const Generic& generic,
                                      std::span<const Place> arguments, SourcePosition at) const {
  // An argument of the wrong shape is the likelier mistake.
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Declared& parameter = signature.parameters[i];
    const auto is_generic = [&](const Expr* inner) { return is_named(inner, generic.name); };
    if (parameter.type.is_array || std::ranges::none_of(parameter.type.element->generics(), is_generic))
      continue;
    const std::string wanted = in_quotes(source_text(*parameter.type.element));
    sources_.fail(codes::type_mismatch, at,
                  fmt::format("the argument for {} is {}, but must be {}", sources_.quoted(parameter.name),
                              layouts_.name(layout_of(arguments[i])), wanted),
                  fmt::format("pass a value of the form {}.", wanted));
  }
  sources_.fail(codes::bad_generic, at,
                fmt::format("nothing tells the {} of {}", sources_.quoted(generic.name),
                            sources_.quoted(signature.name)),
                fmt::format("give the generic arguments in order, as in {}, or give it a default.",
                            in_quotes(std::string(sources_.spelling(signature.name)) + "<...>")));
}

}  // namespace lockstep::text
