#include "lower/bounds.h"

#include "lower/failures.h"
#include "lower/folding.h"

namespace lockstep::lower {

Ssa remove_settled_checks(Ssa program, MarksAccesses marks) {
  const std::vector<RowFinding> findings = RangeAnalysis(program).run();
  for (RowId id = 0; marks == MarksAccesses::Yes && id < program.rows.size(); ++id) {
    if (findings[id].is_in_bounds) program.rows.marks[id] |= mark::in_bounds;
  }
  return set_failures_apart(fold(program, findings));
}

}  // namespace lockstep::lower
