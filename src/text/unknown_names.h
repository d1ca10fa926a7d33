// The fixes for a name that nothing declares. A similar name often means something else, as `isqrt` and
// `sqrt` do, so a built-in one is offered only where it is known to mean the same.
#pragma once

#include <lockstep/types.h>

namespace lockstep::text {

/// Also the fix for `**`.
class Module;
class Scopes;
class Sources;
struct Expr;

/// `Any` is for a generic argument whose parameter is not known.
enum class Wanted : u8 { Value, Function, Type, Any };

[[noreturn]] void refuse_unknown_name(const Sources& sources, const Module& module, const Scopes& scopes,
                                      const Expr& name, Wanted wanted);

}  // namespace lockstep::text
