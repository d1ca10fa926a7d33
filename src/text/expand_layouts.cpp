// What the syntax of a type means.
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

/// The value type for what is written as `T[N]`.
std::string as_array_value(const TypeSyntax& syntax) {
  return in_quotes(fmt::format("array<{}, {}>", source_text(*syntax.element),
                               syntax.length != nullptr ? source_text(*syntax.length) : "N"));
}

}  // namespace

const TypeDeclaration* Expander::declared_type(const Expr& name) const {
  if (name.is_builtin || module_.tree().types.empty()) return nullptr;
  return std::get_if<const Layout*>(scopes_.find(name.name)) != nullptr ? nullptr
                                                                        : module_.type(name.name, name.at);
}

// Only a type hides a type, so a value may be named `u32` without harm.
const Layout* Expander::find_type(const Expr& name) {
  if (const TypeDeclaration* declaration = declared_type(name)) return &declared_layout(*declaration, name);
  const auto* const generic = name.is_builtin ? nullptr : std::get_if<const Layout*>(scopes_.find(name.name));
  const std::optional<Type> builtin = type_named(spelling(name));
  if (generic == nullptr && !builtin)
    return std::ranges::count(array_type_names, spelling(name)) != 0 ? &array_layout(name) : nullptr;
  require_counts(name, 0, name.arguments().size());
  return generic != nullptr ? *generic : &Layouts::scalar(*builtin);
}

const Layout& Expander::type(const Expr& name) {
  if (name.kind != ExprKind::Name) {
    sources_.fail(codes::bad_generic, name.at, "this must be a type", "write a type such as `u32`.");
  }
  const Layout* const layout = find_type(name);
  if (layout == nullptr) refuse_unknown(name, Wanted::Type);
  return *layout;
}

const Layout& Expander::value_layout(const TypeSyntax& syntax) {
  if (syntax.is_array) {
    sources_.fail(codes::wrong_symbol_kind, syntax.element->at, "an array in memory is no value",
                  fmt::format("write the type of an array value, {}.", as_array_value(syntax)));
  }
  return as_value_layout(*syntax.element, type(*syntax.element));
}

const Layout& Expander::as_value_layout(const Expr& name, const Layout& written) const {
  const Type type = written.scalar;
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): `Layouts` owns every layout.
  if (written.kind != Layout::Kind::Scalar || is_value(type)) return written;
  // A generic parameter may stand for an element type, and then also for the type of its loads.
  if (name_of(type) != spelling(name)) return Layouts::scalar(value_type(type));
  const u32 spare_bits = 32 - bit_width(type);
  std::string narrowing = fmt::format(", and so does `(x & 0x{:X})`", all_ones(type));
  if (is_signed(type)) narrowing = fmt::format(", and so does `(i32(x) << {0} >> {0})`", spare_bits);
  sources_.fail(codes::unsupported_type, name.at, fmt::format("{} is a type of elements only", name_of(type)),
                fmt::format("use {}, which is wider. A store into an array of {} narrows a value{}.",
                            name_of(value_type(type)), name_of(type), is_float(type) ? "" : narrowing));
}

Type Expander::scalar_of(const Expr& name, const Layout& layout) const {
  if (layout.kind == Layout::Kind::Scalar) return layout.scalar;
  sources_.fail(
      codes::unsupported_type, name.at,
      fmt::format("this is {}, where the type of a scalar is needed", layouts_.name(layout)),
      fmt::format("write one such as `{}`.", name_of(layout.is_uniform() ? layout.scalar : Type::U32)));
}

Type Expander::scalar_type(const TypeSyntax& syntax) {
  return scalar_of(*syntax.element, value_layout(syntax));
}

Type Expander::table_element(const TypeSyntax& syntax) {
  const Expr& name = *syntax.element;
  const Layout& element = type(name);
  if (element.kind != Layout::Kind::Scalar || syntax.axes() > 1) {
    sources_.fail(
        codes::unsupported_type, name.at, "a table is one row of numbers",
        fmt::format("list the scalars one after another; or, for a few of them as one value, write a "
                    "type such as `array<{}, N>`.",
                    source_text(name)));
  }
  if (is_element(element.scalar)) return element.scalar;
  sources_.fail(codes::unsupported_type, name.at, "the elements of a table cannot be bool",
                "use u8, with 0 and 1.");
}

/// `vec<T, N>`, `mat<T, R, C>` or `array<T, N>`.
const Layout& Expander::array_layout(const Expr& name) {
  const Nesting nesting(*this, name.at);
  const std::string_view word = spelling(name);
  const Exprs generics = name.generics();
  if (generics.size() != (word == "mat" ? 3 : 2)) {
    sources_.fail(codes::wrong_count, name.at,
                  fmt::format("`{}` takes a type and {} in angle brackets", word,
                              word == "mat" ? "the numbers of rows and columns" : "a length"),
                  fmt::format("write it as in `{}<f32, {}>`.", word, word == "mat" ? "3, 3" : "3"));
  }
  const Layout* layout = &value_layout({.element = generics[0]});
  if (word != "array" && layout->kind != Layout::Kind::Scalar) {
    sources_.fail(
        codes::unsupported_type, generics[0]->at,
        fmt::format("`{}` holds scalars, and not {}", word, layouts_.name(*layout)),
        word == "vec" ? "write `array` in place of `vec`." : "nest two arrays: `array<array<T, C>, R>`.");
  }
  for (std::size_t axis = generics.size(); --axis > 0;)
    layout = &layouts_.array(*layout, length(*generics[axis], "an array's length"), name.at);
  return *layout;
}

/// The type that `name` means. `fields` are the values that build a record, which may imply its generic
/// arguments.
const Layout& Expander::declared_layout(const TypeDeclaration& declaration, const Expr& name,
                                        std::span<const Place> fields) {
  const Nesting nesting(*this, name.at);
  const Signature signature{declaration.name, declaration.generics, declaration.fields};
  const std::vector<Binding> given = generic_arguments(signature, name.generics());
  const u32 outer_bindings = scopes_.size();
  const Window outer_window = std::exchange(scopes_.window, {.begin = outer_bindings});
  bind_generics(signature, given, fields, name.at);

  // However a count is written, equal counts must give the same type.
  std::vector<TypeArgument> arguments;
  for (const Generic& generic : declaration.generics) {
    const Binding& binding = *scopes_.find(generic.name);
    if (generic.kind == GenericKind::Type) {
      arguments.push_back({.type = std::get<const Layout*>(binding)});
      continue;
    }
    constexpr std::string_view what = "a record's count";
    arguments.push_back({.count = as_length(constant_of(binding, Type::Void, name.at, what), name.at, what)});
    scopes_.bind(generic.name, literal_of(arguments.back().count));
  }
  const auto alias = aliases_.find(&declaration);
  const Layout* layout =
      alias != aliases_.end() ? alias->second : layouts_.find_record(declaration, arguments);
  if (layout == nullptr) layout = &new_layout(declaration, arguments, name.at);
  scopes_.unwind(outer_bindings);
  scopes_.window = outer_window;
  return *layout;
}

const Layout& Expander::new_layout(const TypeDeclaration& declaration,
                                   const std::vector<TypeArgument>& arguments, SourcePosition at) {
  if (!in_progress_.insert(&declaration).second) {
    sources_.fail(codes::recursive_definition, at, sources_.quoted(declaration.name) + " contains itself",
                  "a value has a fixed size: keep the others in a buffer, and hold an index to them.");
  }
  const Layout* layout = nullptr;
  if (const TypeSyntax& alias = declaration.alias; alias.element != nullptr) {
    layout = aliases_[&declaration] = alias.is_array ? &value_layout(alias) : &type(*alias.element);
  } else {
    std::vector<Field> fields;
    fields.reserve(declaration.fields.size());
    for (const Declared& field : declaration.fields)
      fields.push_back({field.name, &field_layout(field.type)});
    layout = &layouts_.add_record(declaration, arguments, std::move(fields), at);
  }
  count_work(layout->size(), at);
  in_progress_.erase(&declaration);
  return *layout;
}

const Layout& Expander::field_layout(const TypeSyntax& syntax) {
  if (!syntax.is_array) return value_layout(syntax);
  if (syntax.length == nullptr && (syntax.access == SymbolKind::In || syntax.access == SymbolKind::InOut))
    return layouts_.reference(element_layout(*syntax.element), syntax.axes(),
                              syntax.access == SymbolKind::In);
  sources_.fail(
      codes::wrong_symbol_kind, syntax.element->at, "a field cannot own an array in memory",
      fmt::format("to hold the elements, write {0}; to name a buffer or an array, write `in {1}[]` or "
                  "`inout {1}[]`.",
                  as_array_value(syntax), source_text(*syntax.element)));
}

}  // namespace lockstep::text
