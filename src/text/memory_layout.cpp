#include "text/memory_layout.h"

namespace lockstep::text {
namespace {

ElementType element_type(const Sources& sources, const Layout& layout) {
  if (layout.kind == Layout::Kind::Scalar) return {.scalar = layout.scalar};
  if (layout.kind == Layout::Kind::Array) {
    ElementType array = element_type(sources, *layout.element);
    array.axes.insert(array.axes.begin(), layout.count);
    return array;
  }
  ElementType record;
  for (const Field& field : layout.fields)
    record.fields.emplace_back(element_type(sources, *field.layout)).name = sources.spelling(field.name);
  return record;
}

ElementType placed_type(const Sources& sources, const Layout& layout, bool is_packed) {
  ElementType type = element_type(sources, layout);
  place_in_memory(type, is_packed);
  return type;
}

}  // namespace

ArrayView::ArrayView(const Sources& sources, const Layout& element_layout, bool is_packed)
    : ArrayView(element_layout, placed_type(sources, element_layout, is_packed)) {}

ArrayView::ArrayView(const Layout& element_layout, ElementType placed)
    : ElementWords(placed), element(&element_layout), in_memory(std::move(placed)) {}

}  // namespace lockstep::text
