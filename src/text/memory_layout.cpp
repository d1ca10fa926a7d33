#include "text/memory_layout.h"

#include <algorithm>

namespace lockstep::text {
namespace {

u32 rounded_up(u32 bytes, u32 alignment) { return (bytes + alignment - 1) / alignment * alignment; }

u32 alignment_of(const Layout& layout) { return size_of(std::ranges::max(layout.parts, {}, size_of)); }

ElementType place_in_memory(const Sources& sources, const Layout& layout, bool is_packed) {
  if (layout.kind == Layout::Kind::Scalar)
    return {.scalar = layout.scalar, .item_bytes = size_of(layout.scalar)};
  if (layout.kind == Layout::Kind::Array) {
    ElementType array = place_in_memory(sources, *layout.element, is_packed);
    array.axes.insert(array.axes.begin(), layout.count);
    return array;
  }
  ElementType record;
  for (const Field& field : layout.fields) {
    ElementType& placed = record.fields.emplace_back(place_in_memory(sources, *field.layout, is_packed));
    placed.name = sources.spelling(field.name);
    placed.offset = rounded_up(record.item_bytes, is_packed ? 1 : alignment_of(*field.layout));
    record.item_bytes = placed.offset + placed.bytes();
  }
  record.item_bytes = rounded_up(record.item_bytes, is_packed ? 1 : alignment_of(layout));
  return record;
}

void list_offsets(const ElementType& element, u32 start, Type word, std::vector<u32>& offsets) {
  for (u32 item = start; item < start + element.bytes(); item += element.item_bytes) {
    if (element.fields.empty()) offsets.push_back(item / size_of(word));
    for (const ElementType& field : element.fields) list_offsets(field, item + field.offset, word, offsets);
  }
}

}  // namespace

ArrayView::ArrayView(const Sources& sources, const Layout& element_layout, bool is_packed)
    : element(&element_layout), in_memory(place_in_memory(sources, element_layout, is_packed)) {
  const std::vector<Type>& parts = element->parts;
  const bool has_bool = std::ranges::count(parts, Type::Bool) != 0;
  has_one_type = !has_bool && std::ranges::count(parts, parts[0]) == std::ssize(parts);
  word = has_bool ? Type::U8 : Type::U32;
  if (has_one_type) word = element->is_uniform() ? element->scalar : parts[0];
  list_offsets(in_memory, 0, word, offsets);
}

}  // namespace lockstep::text
