// Decides which team runs next, and holds teams at barriers.
#include "backends/reference/interpreter.h"

#include <fmt/core.h>
#include <lockstep/bytes.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

#include "backends/reference/deferred_writes.h"
#include "backends/reference/team.h"
#include "ir/codes.h"
#include "runtime/interruption.h"
#include "support/host_memory.h"

namespace lockstep::reference {
namespace {

using Order = Schedule::Order;

constexpr std::size_t shuffled_groups_at_once = 4;
constexpr u64 steps_between_polls = 8192;

struct Workgroup {
  GroupState state;
  std::vector<Team> teams;
  std::vector<Team*> ready;  // The last is next, unless the order is shuffled.

  bool has(Team::State wanted) const {
    return std::any_of(teams.begin(), teams.end(), [&](const Team& team) { return team.state() == wanted; });
  }
};
using Workgroups = std::vector<std::unique_ptr<Workgroup>>;

class Scheduler {
 public:
  Scheduler(const Job& job, const Schedule& schedule, Observer* observer)
      : job_(job), schedule_(schedule), observer_(observer), random_(schedule.seed + 1), deferred_(job) {}

  u64 run() {
    const u64 count = checked_multiply(u64{job_.groups.x} * job_.groups.y, job_.groups.z, "the launch");
    require_host_memory(checked_multiply(job_.code.program.has_grid_barrier() ? count : 1, bytes_of_group(),
                                         "the launch's state"));
    run_grid_phase(count, [&](u64 number) { return start(number); });
    while (!at_grid_barrier_.empty()) {
      Workgroups waiting = std::exchange(at_grid_barrier_, {});
      if (schedule_.order == Order::Reversed) std::reverse(waiting.begin(), waiting.end());
      run_grid_phase(waiting.size(), [&](u64 i) {
        release(*waiting[i], Team::State::AtGridBarrier);
        return std::move(waiting[i]);
      });
    }
    deferred_.apply();
    return steps_;
  }

 private:
  bool is_shuffled() const { return schedule_.order == Order::Shuffled; }

  u64 bytes_of_group() const {
    const Code& code = job_.code;
    return code.shared_bytes + (sizeof(u64) * code.registers + code.local_bytes) * code.local_ids[0].size();
  }

  /// Runs `count` workgroups, each to a grid barrier or to its end. `take(i)` readies the i-th.
  template <class Take>
  void run_grid_phase(u64 count, Take take) {
    if (observer_ != nullptr) observer_->begin_grid_phase();
    // Any stride that shares no factor with the count visits each workgroup once.
    u64 stride = schedule_.order == Order::Reversed ? count - 1 : 1;
    u64 next = schedule_.order == Order::Reversed ? count - 1 : 0;
    if (is_shuffled()) {
      next = random_() % count;
      for (stride = random_() % count; std::gcd(stride, count) != 1;) ++stride;
    }

    Workgroups running;
    for (u64 taken = 0; taken < count || !running.empty();) {
      for (; taken < count && running.size() < (is_shuffled() ? shuffled_groups_at_once : 1); ++taken) {
        if (observer_ != nullptr) observer_->begin_workgroup();
        running.push_back(take(next));
        next = (next + stride) % count;
      }
      std::unique_ptr<Workgroup>& group = choose(running);
      take_turn(*group);
      if (group->ready.empty() && group->has(Team::State::AtBarrier)) release(*group, Team::State::AtBarrier);
      if (!group->ready.empty()) continue;
      (group->has(Team::State::AtGridBarrier) ? at_grid_barrier_ : spare_).push_back(std::move(group));
      running.pop_back();
    }
  }

  /// Moves the next one to the end, and returns it.
  template <class T>
  T& choose(std::vector<T>& candidates) {
    if (is_shuffled()) std::swap(candidates[random_() % candidates.size()], candidates.back());
    return candidates.back();
  }

  std::unique_ptr<Workgroup> start(u64 number) {
    if (spare_.empty()) spare_.push_back(make_group());
    std::unique_ptr<Workgroup> group = std::move(spare_.back());
    spare_.pop_back();
    group->state.number = number;
    group->state.id = group_id(job_.groups, number);
    group->state.shared.assign(job_.code.shared_bytes, std::byte{0});
    for (Team& team : group->teams) team.restart();
    release(*group, Team::State::Running);
    return group;
  }

  std::unique_ptr<Workgroup> make_group() {
    auto group = std::make_unique<Workgroup>();
    const u32 size = job_.code.has_subgroup_ops ? subgroup_size : schedule_.team_size;
    const u32 invocations = job_.code.program.data().workgroup_invocations();
    for (u32 first = 0; first < invocations; first += size)
      group->teams.emplace_back(job_, group->state, deferred_, observer_, first,
                                std::min(size, invocations - first));
    return group;
  }

  // It does not matter at which barrier a team waits, so not even a race can leave one waiting.
  void release(Workgroup& group, Team::State from) const {
    if (observer_ != nullptr) observer_->begin_workgroup_phase();
    for (Team& team : group.teams) {
      if (team.state() == from) group.ready.push_back(&team);
    }
    if (schedule_.order == Order::Forward) std::reverse(group.ready.begin(), group.ready.end());
  }

  void take_turn(Workgroup& group) {
    Team& team = *choose(group.ready);
    u64 steps = job_.step_budget - steps_;
    if (steps == 0) refuse_more_steps(team);
    bool descending = schedule_.order == Order::Reversed;
    if (is_shuffled()) {
      steps = std::min<u64>(steps, 1 + random_() % schedule_.longest_turn);
      descending = random_() % 2 == 0;
    }
    if (observer_ != nullptr) observer_->begin_turn();
    const u64 end = steps_ + steps;
    do {
      steps_ +=
          team.run(std::min(end - steps_, steps_between_polls - steps_ % steps_between_polls), descending);
      if (steps_ % steps_between_polls == 0) runtime::Interruption::poll();
    } while (steps_ < end && team.state() == Team::State::Running);
    if (team.state() != Team::State::Running) group.ready.pop_back();
  }

  [[noreturn]] void refuse_more_steps(const Team& team) const {
    throw Error(codes::out_of_steps,
                fmt::format("the interpreter stopped here after {} steps", job_.step_budget),
                "make sure that every loop ends without waiting for another invocation; for a long kernel, "
                "use a smaller input or raise the step budget (`--steps` on the command line).",
                job_.code.program.locate(team.position()));
  }

  const Job& job_;
  Schedule schedule_;
  Observer* observer_;
  std::minstd_rand random_;
  DeferredWrites deferred_;
  u64 steps_ = 0;
  Workgroups at_grid_barrier_;
  Workgroups spare_;
};

}  // namespace

u64 interpret(const Job& job, const Schedule& schedule, Observer* observer) {
  return Scheduler(job, schedule, observer).run();
}

}  // namespace lockstep::reference
