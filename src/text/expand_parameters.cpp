// A kernel's parameters, flattened to scalars and flat buffers.
#include <fmt/core.h>

#include "ir/codes.h"
#include "support/text.h"
#include "text/codes.h"
#include "text/expander.h"
#include "text/syntax_text.h"

namespace lockstep::text {

/// Gives the symbol of a buffer or a scalar, and nothing for a record or a vector.
std::optional<SymbolId> Expander::declare_parameter(const Declared& parameter) {
  const TypeSyntax& syntax = parameter.type;
  if (syntax.is_array) {
    const SymbolId id = declare_buffer(parameter, element_layout(*syntax.element));
    scopes_.bind(parameter.name, SymbolBinding{id});
    return id;
  }
  const Layout& layout = value_layout(syntax);
  if (layout.kind == Layout::Kind::Scalar) {
    const SymbolId id = add_symbol(parameter, SymbolKind::Scalar, layout.scalar);
    scopes_.bind(parameter.name, SymbolBinding{id});
    return id;
  }
  std::vector<RowId> parts;
  declare_parts(parameter, layout, parts);
  scopes_.bind(parameter.name, from_parts(layout, parts, parameter.at));
  return std::nullopt;
}

/// Each scalar and buffer of a record or a vector is a parameter, with a name such as `graph.offsets`.
void Expander::declare_parts(const Declared& declared, const Layout& layout, std::vector<RowId>& parts) {
  const auto inner = [&](std::string_view suffix, const TypeSyntax& syntax) {
    count_copy(declared.name);
    const Name name = sources_.intern(fmt::format("{}.{}", sources_.spelling(declared.name), suffix));
    return Declared{name, declared.at, syntax};
  };
  switch (layout.kind) {
    case Layout::Kind::Reference: parts.push_back(declare_buffer(declared, *layout.element)); break;
    case Layout::Kind::Scalar: {
      const SymbolId id = add_symbol(declared, SymbolKind::Scalar, layout.scalar);
      parts.push_back(row_adder(declared.at)({.op = Op::Scalar, .type = layout.scalar, .immediate = id}));
      break;
    }
    case Layout::Kind::Array:
      for (u32 i = 0; i < layout.count; ++i)
        declare_parts(inner(std::to_string(i), {}), *layout.element, parts);
      break;
    case Layout::Kind::Record:
      for (std::size_t i = 0; i < layout.fields.size(); ++i) {
        const Field& field = layout.fields[i];
        declare_parts(inner(sources_.spelling(field.name), layout.record->fields[i].type), *field.layout,
                      parts);
      }
  }
  count_work(1, declared.at);
}

SymbolId Expander::declare_buffer(const Declared& parameter, const Layout& element) {
  const TypeSyntax& syntax = parameter.type;
  const std::string name = sources_.quoted(parameter.name);
  if (!syntax.access) {
    sources_.fail(codes::bad_syntax, syntax.element->at, "the buffer " + name + " has no direction",
                  "write `in`, `inout`, `out` or `scratch` before its type.");
  }
  const SymbolId id = add_array(parameter, *syntax.access, element);
  const bool may_be_list = symbol(id).kind == SymbolKind::Out && syntax.axes() == 1;
  if (symbol(id).is_zeroed() && syntax.length == nullptr && !may_be_list) {
    sources_.fail(codes::bad_syntax, syntax.element->at, "the buffer " + name + " has no size",
                  fmt::format("give one {}in the brackets, as in `{}[{}]`, or make it `inout`.",
                              syntax.axes() == 1 ? "" : "for each axis ", source_text(*syntax.element),
                              syntax.axes() == 1 ? "len(a)" : "len(a, 0), len(a, 1)"));
  }
  if (!symbol(id).is_zeroed() && syntax.length != nullptr) {
    sources_.fail(codes::bad_syntax, syntax.length->at, "the input " + name + " cannot have a size",
                  syntax.axes() == 1
                      ? "leave the brackets empty: it is as long as what the caller passes."
                      : fmt::format("write `[{}]`, and ask for the caller's extents with `len(array, axis)`.",
                                    std::string(syntax.axes() - 1, ',')));
  }
  if (symbol(id).is_zeroed() && syntax.is_strided) {
    sources_.fail(codes::bad_syntax, syntax.element->at, "only an input can be `strided`",
                  "remove `strided`: the elements of " + name + " lie in C order.");
  }
  const auto found = views_.find(id);
  if (found == views_.end()) return id;

  ArrayView& view = found->second;
  for (u32 axis = 0; axis < syntax.axes(); ++axis) {
    view.extents.push_back(out_.program.add_symbol(axis_symbol("len", symbol(id), axis)));
    if (syntax.is_strided)
      view.strides.push_back(out_.program.add_symbol(axis_symbol("stride", symbol(id), axis)));
  }
  signature_.arrays.push_back({id, view.in_memory, syntax.is_packed, view.extents, view.strides});
  return id;
}

void Expander::size_buffer(SymbolId buffer, const TypeSyntax& syntax) {
  const ArrayView* const view = view_of(buffer);
  for (u32 axis = 0; axis < syntax.axes(); ++axis) {
    // A list starts empty. A size may add a table, and so move the symbols.
    SizeExpression elements = syntax.length == nullptr ? SizeExpression{{.op = Op::Const, .type = Type::U32}}
                                                       : size(*syntax.extent(axis));
    out_.program.symbols[view != nullptr ? view->extents[axis] : buffer].size = std::move(elements);
  }
  if (view != nullptr)
    out_.program.symbols[buffer].size = size_in_words(*signature_.array(buffer), view->word);
}

}  // namespace lockstep::text
