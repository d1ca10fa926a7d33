#include "conform/programs/promise.h"

#include <algorithm>

#include "backends/reference/backend.h"
#include "backends/reference/interpreter.h"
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
  using Order = reference::Schedule::Order;
  return std::ranges::all_of(std::array{Order::Reversed, Order::Shuffled}, [&](Order order) {
    const auto run = [order](const reference::Job& job) {
      reference::interpret(job, {.order = order, .team_size = 1});
    };
    return run_trial(Device(reference::make_backend({}, run)), trial) == expected;
  });
}

}  // namespace lockstep::conform
