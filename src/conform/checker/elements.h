// Finds the scalar of an array with axes or records that a word of its flat memory belongs to.
#pragma once

#include "backends/reference/interpreter.h"

namespace lockstep::checker {

struct Element {
  std::string name;  ///< As in "`a[2, 3].mass`", or for a flat array of numbers "element 5 of `a`".
  Type type;
  u64 first_byte;
};

Element element_at_word(const reference::Job& job, SymbolId array, u64 word);

}  // namespace lockstep::checker
