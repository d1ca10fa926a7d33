#include "ir/element_rows.h"

#include <algorithm>

namespace lockstep {
namespace {

u32 rounded_up(u32 bytes, u32 alignment) { return (bytes + alignment - 1) / alignment * alignment; }

u32 alignment_of(const ElementType& element) {
  u32 alignment = element.fields.empty() ? size_of(element.scalar) : 1;
  for (const ElementType& field : element.fields) alignment = std::max(alignment, alignment_of(field));
  return alignment;
}

void list_scalars(const ElementType& element, u32 start, std::vector<Type>& types,
                  std::vector<u32>& offsets) {
  for (u32 item = start; item < start + element.bytes(); item += element.item_bytes) {
    for (const ElementType& field : element.fields) list_scalars(field, item + field.offset, types, offsets);
    if (!element.fields.empty()) continue;
    types.push_back(element.scalar);
    offsets.push_back(item);
  }
}

}  // namespace

void place_in_memory(ElementType& element, bool is_packed) {
  element.item_bytes = element.fields.empty() ? size_of(element.scalar) : 0;
  for (ElementType& field : element.fields) {
    place_in_memory(field, is_packed);
    field.offset = rounded_up(element.item_bytes, is_packed ? 1 : alignment_of(field));
    element.item_bytes = field.offset + field.bytes();
  }
  element.item_bytes = rounded_up(element.item_bytes, is_packed ? 1 : alignment_of(element));
}

ElementWords::ElementWords(const ElementType& placed) {
  list_scalars(placed, 0, types, offsets);
  const bool has_bool = std::ranges::count(types, Type::Bool) != 0;
  has_one_type = !has_bool && std::ranges::count(types, types[0]) == std::ssize(types);
  word = has_bool ? Type::U8 : (has_one_type ? types[0] : Type::U32);
  for (u32& offset : offsets) offset /= size_of(word);
}

RowId plus(const RowWriter& write, RowId index, u32 words) {
  return words == 0 ? index : write(Op::Add, Type::U32, index, write.constant(Type::U32, words));
}

RowId times(const RowWriter& write, RowId index, u32 words) {
  return words == 1 ? index : write(Op::Mul, Type::U32, index, write.constant(Type::U32, words));
}

RowId load_part(const RowWriter& write, const ElementWords& words, SymbolId array, RowId index, Type type) {
  if (words.has_one_type) return write.on(array, Op::Load, type, index);
  if (type == Type::Bool) return write(Op::Convert, type, write.on(array, Op::Load, Type::U32, index));
  const Type bits_type = unsigned_type(type);
  RowId bits = write.on(array, words.word == Type::U8 ? Op::LoadWide : Op::Load,
                        words.word == Type::U8 ? bits_type : Type::U32, index);
  if (words.word == Type::U32 && bits_type == Type::U64) {
    const RowId low = write(Op::Convert, Type::U64, bits);
    const RowId high =
        write(Op::Convert, Type::U64, write.on(array, Op::Load, Type::U32, plus(write, index, 1)));
    bits = write(Op::Or, Type::U64, low, write(Op::Shl, Type::U64, high, write.constant(Type::U32, 32)));
  }
  return type == bits_type ? bits : write(Op::Bitcast, type, bits);
}

void store_part(const RowWriter& write, const ElementWords& words, SymbolId array, RowId index,
                TypedRow value) {
  if (words.has_one_type || value.type == Type::Bool) {
    write.on(array, Op::Store, Type::Void, index,
             words.has_one_type ? value.id : write(Op::Convert, Type::U32, value.id));
    return;
  }
  const Type bits_type = unsigned_type(value.type);
  const RowId bits = value.type == bits_type ? value.id : write(Op::Bitcast, bits_type, value.id);
  for (u32 word = 0; word < size_of(value.type) / size_of(words.word); ++word) {
    const RowId at = plus(write, index, word);
    const u32 shift = word * bit_width(words.word);
    const RowId rest = shift == 0 ? bits : write(Op::Shr, bits_type, bits, write.constant(Type::U32, shift));
    write.on(array, Op::Store, Type::Void, at, write.converted(rest, bits_type, Type::U32));
  }
}

}  // namespace lockstep
