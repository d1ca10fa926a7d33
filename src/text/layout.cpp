#include "text/layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/codes.h"
#include "text/codes.h"
#include "text/lexer.h"

namespace lockstep::text {

const Field* Layout::field(Name name) const {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

bool has_same_shape(const Layout& a, const Layout& b) {
  if (!a.is_uniform() || !b.is_uniform() || a.count != b.count) return false;
  return a.kind == Layout::Kind::Scalar || has_same_shape(*a.element, *b.element);
}

const Layout& Layouts::scalar(Type type) {
  static const auto scalars = [] {
    std::array<Layout, type_names.size()> all;
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i].scalar = static_cast<Type>(i);
      all[i].parts = {value_type(all[i].scalar)};
    }
    return all;
  }();
  return scalars[static_cast<std::size_t>(type)];
}

const Layout& Layouts::reference(const Layout& element, u32 axes, bool is_read_only) {
  const Layout layout{.kind = Layout::Kind::Reference,
                      .scalar = element.scalar,
                      .parts = {Type::Void},
                      .has_references = true,
                      .is_read_only = is_read_only,
                      .element = &element,
                      .count = axes};
  return references_.try_emplace({&element, axes, is_read_only}, layout).first->second;
}

void Layouts::require_limits(u64 size, u32 depth, SourcePosition at) const {
  if (size == 0) {
    sources_.fail(codes::value_too_large, at, "this value has no elements", "give it at least one.");
  }
  if (size > max_parts) {
    sources_.fail(
        codes::value_too_large, at,
        fmt::format("this value has {} scalars, and the limit is {}", size, max_parts),
        "keep them in memory: in a local array, `var t: T[N];`, or a table, `const NAME: T[] = [...];`.");
  }
  if (depth > max_layout_depth) {
    sources_.fail(codes::value_too_large, at,
                  fmt::format("this type nests more than {} deep", max_layout_depth),
                  "move the fields of inner records into the outer ones, or join the axes of an array.");
  }
}

const Layout& Layouts::array(const Layout& element, u64 count, SourcePosition at) {
  require_limits(count * element.size(), element.depth + 1, at);
  if (element.has_references) {
    sources_.fail(codes::unsupported_type, at,
                  fmt::format("{} holds buffers, and so cannot be an element", name(element)),
                  "give each one a name or a field of its own.");
  }
  const auto [entry, is_new] = arrays_.try_emplace({&element, static_cast<u32>(count)});
  Layout& layout = entry->second;
  if (!is_new) return layout;
  layout = {.kind = Layout::Kind::Array,
            .scalar = element.scalar,
            .depth = element.depth + 1,
            .element = &element,
            .count = static_cast<u32>(count)};
  for (u32 i = 0; i < count; ++i)
    layout.parts.insert(layout.parts.end(), element.parts.begin(), element.parts.end());
  return layout;
}

const Layout& Layouts::with_scalar(const Layout& shape, Type type) {
  return shape.kind == Layout::Kind::Scalar ? scalar(type)
                                            : array(with_scalar(*shape.element, type), shape.count, {});
}

const Layout* Layouts::find_record(const TypeDeclaration& record,
                                   const std::vector<TypeArgument>& arguments) const {
  const auto found = records_.find({&record, arguments});
  return found == records_.end() ? nullptr : &found->second;
}

const Layout& Layouts::add_record(const TypeDeclaration& record, const std::vector<TypeArgument>& arguments,
                                  std::vector<Field> fields, SourcePosition at) {
  Layout layout{.kind = Layout::Kind::Record, .depth = 1, .record = &record, .arguments = arguments};
  u64 size = 0;
  for (const Field& field : fields) {
    size += field.layout->size();
    layout.depth = std::max(layout.depth, field.layout->depth + 1);
    layout.has_references |= field.layout->has_references;
  }
  for (const TypeArgument& argument : arguments) {
    if (argument.type != nullptr) layout.depth = std::max(layout.depth, argument.type->depth + 1);
  }
  require_limits(size, layout.depth, at);
  for (Field& field : fields) {
    field.offset = layout.size();
    layout.parts.insert(layout.parts.end(), field.layout->parts.begin(), field.layout->parts.end());
  }
  layout.fields = std::move(fields);
  return records_.try_emplace({&record, arguments}, std::move(layout)).first->second;
}

std::string Layouts::name(const Layout& layout) const {
  std::string text;
  write_name(text, layout);
  return text;
}

void Layouts::write_name(std::string& text, const Layout& layout) const {
  // Generic arguments can repeat one another, which would double the text at each level.
  constexpr std::size_t longest_name = 200;
  if (text.size() > longest_name) {
    text += "...";
  } else if (layout.kind == Layout::Kind::Scalar) {
    text += name_of(layout.scalar);
  } else if (layout.kind == Layout::Kind::Reference) {
    text += layout.is_read_only ? "in " : "inout ";
    write_name(text, *layout.element);
    text += fmt::format("[{}]", std::string(layout.count - 1, ','));
  } else if (layout.is_vector()) {
    text += fmt::format("vec<{}, {}>", name_of(layout.scalar), layout.count);
  } else if (layout.is_matrix()) {
    text += fmt::format("mat<{}, {}, {}>", name_of(layout.scalar), layout.count, layout.element->count);
  } else if (layout.kind == Layout::Kind::Array) {
    text += "array<";
    write_name(text, *layout.element);
    text += fmt::format(", {}>", layout.count);
  } else {
    text += printed_name(sources_.spelling(layout.record->name));
    for (const TypeArgument& argument : layout.arguments) {
      text += &argument == layout.arguments.data() ? "<" : ", ";
      if (argument.type == nullptr) text += std::to_string(argument.count);
      if (argument.type != nullptr) write_name(text, *argument.type);
    }
    if (!layout.arguments.empty()) text += '>';
  }
}

std::string Layouts::part_suffix(const Layout& layout, u32 part) const {
  std::string suffix;
  for (const Layout* inner = &layout; inner->kind != Layout::Kind::Scalar;) {
    suffix += '_';
    if (inner->kind == Layout::Kind::Array) {
      inner = inner->element;
      suffix += std::to_string(part / inner->size());
      part %= inner->size();
    } else {
      const Field& field = *std::prev(std::ranges::upper_bound(inner->fields, part, {}, &Field::offset));
      suffix += sources_.spelling(field.name);
      part -= field.offset;
      inner = field.layout;
    }
  }
  return suffix;
}

}  // namespace lockstep::text
