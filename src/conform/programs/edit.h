// Cuts rows out of a program, and then whatever they alone needed.
#pragma once

#include <map>

#include "conform/trial.h"
#include "ir/program_data.h"

namespace lockstep::conform {

struct Edit {
  std::vector<RowId> removed;
  /// Users of a key take the other row instead. Users of any other removed row take the constant `filler`.
  std::map<RowId, RowId> forwarded;
  u64 filler = 0;
};

/// The result may be invalid.
Trial apply_edit(const Trial& trial, const Edit& edit);

}  // namespace lockstep::conform
