// Calls a spec's reference, which is a user's code and may throw, or never return.
#pragma once

#include "conform/cases.h"
#include "conform/trial.h"

#include <chrono>

namespace lockstep::conform {

struct ReferenceFault {
  u32 index;
  std::string message;
};

/// For each index below `count` in turn, `prepare` sets up a case, and `accept` takes the reference's answer.
/// They run on another thread, which is abandoned if one call outlasts the budget; neither is called after
/// this returns. Stops at the first fault; an exception from `accept` is one too.
std::optional<ReferenceFault> call_reference(const Reference& reference, u32 count,
                                             std::chrono::milliseconds budget,
                                             const std::function<void(u32, Case&)>& prepare,
                                             const std::function<void(u32, Outcome&)>& accept);

/// Sets `columns` to the answers of an elementwise reference: one for each output, with an element for each
/// case.
std::optional<ReferenceFault> expect_columns(const Reference& reference, std::span<const Type> outputs,
                                             const Columns& cases, std::chrono::milliseconds budget,
                                             ValueList& columns);

}  // namespace lockstep::conform
