// The compiler's half of `lower/written_prefix.h`.
#include <algorithm>

#include "lower/folding.h"
#include "lower/written_prefix.h"

namespace lockstep::lower {

WrittenPrefixes::WrittenPrefixes(const Program& program) : workgroup_(program.workgroup()) {
  if (std::ranges::none_of(program.parameters(), &Symbol::is_zeroed)) return;
  Ssa ssa = to_ssa(program.data());
  // A test of an index such as `i64(gid.x)` shows as one of 32 bits only once it has been narrowed.
  if (ssa.uses(Op::Convert)) ssa = fold(ssa, RangeAnalysis(ssa).run());
  sure_ = find_sure_stores(ssa);
}

}  // namespace lockstep::lower
