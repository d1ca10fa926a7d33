#include "conform/programs/promise.h"

#include <lockstep/check.h>

#include <algorithm>

#include "conform/launch.h"
#include "ir/program_data.h"

namespace lockstep::conform {

bool keeps_promise(const Device& interpreter, const Trial& trial, const Outcome& expected) {
  if (trial.program.threads().resident) {
    for (const u32 groups : {1U, 7U}) {
      ProgramData fixed = trial.program.data();
      fixed.threads = {.axes = {size_from(Op::Const, u64{groups} * fixed.workgroup.x)}};
      if (run_trial(interpreter, {Program(std::move(fixed)), trial.inputs}) != expected) return false;
    }
  }
  const auto breaks_promise = [](const Finding& finding) { return finding.kind <= Finding::Kind::Order; };
  // The checker also runs invocations one by one, which takes more steps.
  const CheckOptions options{.step_budget = shrinking_step_budget * subgroup_size};
  try {
    return std::ranges::none_of(
        check(trial.program, input_arguments(trial.program, trial.inputs), options).findings, breaks_promise);
  } catch (const Error&) {
    return false;  // Too long to check.
  }
}

}  // namespace lockstep::conform
