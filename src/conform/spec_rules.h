// What makes a spec, and a case of it, well formed.
#pragma once

#include <lockstep/spec.h>

namespace lockstep::conform {

/// Several elementwise specs share a kernel, and so its limit on parameters.
inline constexpr u32 most_elementwise_parameters = 16;

/// Throws C001.
void check_spec(const Spec& spec);

/// Throws C002.
void check_case(std::string_view id, std::span<const Operand> operands, const Case& test);

std::vector<Type> scalar_types(const Spec& spec);

/// Whether a result of one spec can be an input of another. A `bool` result is stored as a `u32`.
constexpr bool can_feed(Type output, Type input) {
  return output == input || (output == Type::U32 && input == Type::Bool);
}

}  // namespace lockstep::conform
