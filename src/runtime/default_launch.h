// A kernel without `threads(...)` gets one invocation for each element of its longest result. That suits a
// map, but a reduction or a two-dimensional kernel would silently do only a part of its work.
#pragma once

#include <lockstep/backend.h>

namespace lockstep::runtime {

/// Throws V022, with the clause to write, if invocations beyond these workgroups would still have work. It
/// allocates nothing for a kernel of a few hundred rows.
void check_default_launch(const Program& program, std::span<const backend::Binding> bindings, Extent groups);

/// False if `check_default_launch` passes for all arguments, as it does for a plain map.
bool may_refuse_default_launch(const Program& program);

/// A size in the kernel language, for the advice in that refusal. `Lockstep::runtime` has no printer, and
/// gives nothing.
std::optional<std::string> size_text(const ProgramData& program, const SizeExpression& size);

}  // namespace lockstep::runtime
