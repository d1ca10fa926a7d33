// An array in memory that is more than a flat row of numbers. `ir/element_rows.h` says how its elements lie.
#pragma once

#include "ir/element_rows.h"
#include "text/layout.h"

namespace lockstep::text {

struct ArrayView : ElementWords {
  ArrayView(const Sources& sources, const Layout& element_layout, bool is_packed);

  u32 words() const { return in_memory.bytes() / size_of(word); }

  const Layout* element;
  ElementType in_memory;
  std::vector<u32> extents;  ///< For a buffer, the ids of hidden scalars. Otherwise constants.
  std::vector<SymbolId> strides;

 private:
  ArrayView(const Layout& element_layout, ElementType placed);
};

}  // namespace lockstep::text
