// The expressions of the random programs that are written as source text. Each uses a variable, so none is a
// constant that the parser could refuse.
#pragma once

#include "conform/programs/source_types.h"

namespace lockstep::conform {

struct SourceValue {
  std::string text;
  const SourceType* type;
};

class SourceValues {
 public:
  SourceValues(Random& random, SourceTypes& types) : random_(random), types_(types) {}

  std::string scalar(Type type, u32 depth = 2);
  std::string value(const SourceType& type);
  /// A product, a determinant or the like, or a call of a function in `std/vector`.
  SourceValue algebra();
  /// A call of a function in `std/bits` or `std/search`.
  SourceValue bits_or_search();
  /// A `u32` that depends on all bits of a scalar.
  static std::string hash(const std::string& text, Type type);

  /// What is in scope. It is never empty.
  std::vector<SourceValue> variables;

 private:
  std::string part(Type type);

  Random& random_;
  SourceTypes& types_;
};

}  // namespace lockstep::conform
