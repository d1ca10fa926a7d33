// How records, vectors and matrices lie in memory: as NumPy's structured types do, aligned or packed.
//
// The flat buffer under them holds *words*. If all scalars of an element have one type, that is the word. If
// they differ, the word is `u32`; and with a `bool` among them, which takes one byte, it is `u8`.
#pragma once

#include "ir/signature.h"
#include "text/layout.h"

namespace lockstep::text {

/// An array in memory that is more than a flat row of numbers.
struct ArrayView {
  ArrayView(const Sources& sources, const Layout& element_layout, bool is_packed);

  u32 words() const { return in_memory.bytes() / size_of(word); }

  const Layout* element;
  ElementType in_memory;
  Type word;
  bool has_one_type;         ///< Each scalar is one word, which needs no conversion.
  std::vector<u32> offsets;  ///< Of each part of an element, in words.
  std::vector<u32> extents;  ///< For a buffer, the ids of hidden scalars. Otherwise constants.
  std::vector<SymbolId> strides;
};

}  // namespace lockstep::text
