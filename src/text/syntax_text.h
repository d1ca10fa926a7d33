// Expressions as source text, for fixes that say what to write.
#pragma once

#include "text/syntax.h"

namespace lockstep::text {

std::string source_text(const Expr& expr);

/// Whether a quotient is converted as a whole, or its operands are.
enum class Quotients : u8 { Whole, ByOperands };

/// The expression converted to `type`. The operands of sums and products are converted and not their result,
/// which may have wrapped or rounded already: `a * b + 1` becomes `u64(a) * u64(b) + 1`.
std::string converted_text(const Expr& expr, Type type, Quotients quotients);

}  // namespace lockstep::text
