// A law as a kernel that computes both sides of its equation.
#pragma once

#include <lockstep/conform.h>

namespace lockstep::conform {

/// `commutative`, or with another spec, `inverse:rotr.u32`.
std::string law_name(const Law& law);

/// An elementwise spec with no reference, whose two outputs must be equal. Throws C001 if the law does not
/// fit the spec's signature.
Spec law_spec(const Suite& suite, const Spec& spec, const Law& law);

}  // namespace lockstep::conform
