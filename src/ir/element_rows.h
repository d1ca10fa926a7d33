// How records, vectors and matrices lie in memory, and the rows that load and store their scalars. The parser
// and the builder share them.
//
// The flat buffer under them holds *words*. If all scalars of an element have one type, that is the word. If
// they differ, the word is `u32`; and with a `bool` among them, which takes one byte, it is `u8`.
#pragma once

#include "ir/row_writer.h"
#include "ir/signature.h"

namespace lockstep {

/// Fills in the offsets and sizes, as NumPy's structured types have them.
void place_in_memory(ElementType& element, bool is_packed);

struct ElementWords {
  explicit ElementWords(const ElementType& placed);

  Type word;
  bool has_one_type;         ///< Each scalar is one word, which needs no conversion.
  std::vector<Type> types;   ///< Of each scalar.
  std::vector<u32> offsets;  ///< Of each scalar, in words.
};

RowId plus(const RowWriter& write, RowId index, u32 words);
RowId times(const RowWriter& write, RowId index, u32 words);

/// A scalar that starts at the word `index`.
RowId load_part(const RowWriter& write, const ElementWords& words, SymbolId array, RowId index, Type type);
void store_part(const RowWriter& write, const ElementWords& words, SymbolId array, RowId index,
                TypedRow value);

/// What a shared or local array with axes or records stands for.
struct ArrayForm {
  ElementType element;
  std::vector<u32> extents;
};

}  // namespace lockstep
