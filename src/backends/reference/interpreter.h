// The reference interpreter, which defines what a program means. It runs the rows as they are written, on one
// thread, in an order that the caller may choose.
#pragma once

#include <bit>

#include "backends/reference/code.h"

namespace lockstep::reference {

/// What a parameter is bound to.
struct Bound {
  std::byte* data = nullptr;
  u64 value = 0;  ///< A scalar's bits, or a buffer's length.
};

/// One launch. Its `out` and `scratch` buffers hold zeros.
struct Job {
  const Code& code;
  std::span<const Bound> parameters;
  Extent groups;
  u64 step_budget = 0;  ///< A step is one row, run by one team of lanes.
  /// Receives, for each parameter, the elements that were appended to it. May be null.
  std::vector<std::vector<std::byte>>* appended = nullptr;
};

/// One of the orders that a device may take. All give the same bytes if the program keeps the promise.
struct Schedule {
  enum class Order : u8 {
    Forward,   ///< Workgroups by number; in each, teams by number, each as far as its next barrier.
    Reversed,  ///< The same from the other end, and lanes too.
    Shuffled,  ///< Several workgroups at once, whose teams take short turns at random.
  };

  Order order = Order::Forward;
  u32 team_size = subgroup_size;  ///< A power of two. Programs with subgroup ops always get 32.
  u32 longest_turn = 1;           ///< `Shuffled` only, in steps.
  u64 seed = 0;                   ///< `Shuffled` only.
};

/// Bit i stands for lane i of a team.
using LaneMask = u32;

template <class Visit>
void for_each_lane(LaneMask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<u32>(std::countr_zero(lanes)));
}

/// A row that some lanes are about to run.
struct Event {
  RowId row;
  u64 group;  ///< Counting through the launch, x fastest.
  u32 first;  ///< The place of lane 0 in its workgroup.
  LaneMask lanes;
  const u64* indices;  ///< Accesses only: the first operand, by lane.
  const u64* values;   ///< The second operand.
};

/// Watches a launch in the forward order.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Each comes before those below it: the launch starts or passes a grid barrier; a workgroup starts or goes
  /// on from there; it does so or passes a barrier; one of its teams runs to the next barrier.
  virtual void begin_grid_phase() {}
  virtual void begin_workgroup() {}
  virtual void begin_workgroup_phase() {}
  virtual void begin_turn() {}

  /// A load, store or atomic, in bounds or not.
  virtual void access(const Event& /*event*/) {}
  /// A barrier of any of the three kinds.
  virtual void barrier(const Event& /*event*/) {}
};

/// Returns the steps taken. Throws `Error` at a trap, or past the step budget, and polls for an
/// interruption. The calling thread must be in the default floating-point mode.
u64 interpret(const Job& job, const Schedule& schedule = {}, Observer* observer = nullptr);

/// The `wid` of a workgroup's number.
constexpr Extent group_id(Extent groups, u64 number) {
  return {static_cast<u32>(number % groups.x), static_cast<u32>(number / groups.x % groups.y),
          static_cast<u32>(number / groups.x / groups.y)};
}

}  // namespace lockstep::reference
