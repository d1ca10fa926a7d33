// Vyre's validator. Its static types are not those of the values at run time, and only decide what is
// refused.
#pragma once

#include "formats/vyre/syntax.h"

namespace lockstep::vyre {

/// A broken rule, under its number in Vyre's validator.
struct Violation {
  u32 rule = 0;
  std::string problem;
};

struct Typing {
  TypeTag type = TypeTag::Unknown;
  std::optional<Violation> violation;
};

/// A rule is skipped for a type that is unknown.
template <class... Allowed>
bool may_be(TypeTag type, Allowed... allowed) {
  return type == TypeTag::Unknown || ((type == allowed) || ...);
}

inline bool differ(TypeTag a, TypeTag b) { return a != b && a != TypeTag::Unknown && b != TypeTag::Unknown; }

Typing type_of_binary(BinOp op, TypeTag left, TypeTag right);
Typing type_of_unary(UnOp op, TypeTag operand);
Typing type_of_cast(TypeTag target, TypeTag operand);
bool may_store(TypeTag element, TypeTag value);

}  // namespace lockstep::vyre
