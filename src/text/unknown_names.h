// The fixes for a name that nothing declares. A similar name often means something else, as `rsqrt` and
// `sqrt` do, so a built-in one is offered only where it is known to mean the same.
#pragma once

#include <lockstep/types.h>

namespace lockstep::text {

/// Also the fix for `**`.
inline constexpr std::string_view power_fix =
    "there is no power function: multiply, as in `(x * x * x)`, or use `sqrt(x)`, `exp(y)` or `exp2(y)` "
    "where "
    "that is "
    "the power that you mean. Compute any other on the host.";

class Module;
class Scopes;
class Sources;
struct Expr;

/// `Any` is for a generic argument whose parameter is not known.
enum class Wanted : u8 { Value, Function, Type, Any };

[[noreturn]] void refuse_unknown_name(const Sources& sources, const Module& module, const Scopes& scopes,
                                      const Expr& name, Wanted wanted);

}  // namespace lockstep::text
