// Sweeps expressions together, by their deterministic automata. It finds ends, and knows nothing of starts.
#pragma once

#include <map>

#include "library/match/dfa.h"
#include "library/match/workspace.h"

namespace lockstep::match {

class DfaSweeping {
 public:
  explicit DfaSweeping(Workspace& workspace) : work_(workspace) {}

  /// Whether this expression's automaton is small enough.
  bool can_take(u32 regex) { return group_of({&regex, 1}).dfa != nullptr; }
  /// From now on sweeps these, in as few passes as it finds. It must be able to take each.
  void assign(std::span<const u32> regexes);

  /// Gives the expressions that it could not sweep after all, for the states that they enter the window with.
  std::vector<u32> record(const Window& window, const WindowBuffers& buffers);
  /// Records the states that leave the window, once its commands have run.
  void record_carry(const WindowBuffers& buffers);

 private:
  /// The kernels' record `Dfa`.
  struct Resident {
    Buffer<u32> steps, pairs, accepts, maps, patterns;
    u32 fresh;
    LOCKSTEP_FIELDS(steps, pairs, accepts, maps, patterns, fresh)
  };

  struct Group {
    std::vector<u32> regexes;
    std::unique_ptr<Dfa> dfa;  ///< Empty if they do not fit into one.
    Resident resident;
    u32 resident_states = 0;
    Buffer<u32>
        edges;  ///< The state that enters a window after each `Side`, and then the one that leaves it.
  };

  Group& group_of(std::span<const u32> regexes);
  void add_groups(std::span<const u32> regexes);
  bool prepare(Group& group, std::span<const u64> carried);
  void record_group(const Window& window, const WindowBuffers& buffers, const Group& group);

  Workspace& work_;
  std::map<std::vector<u32>, Group> known_;
  std::vector<Group*> groups_;
};

}  // namespace lockstep::match
