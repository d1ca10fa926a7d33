// Checked commands, with all that they point to. Command lists and single runs are both made of one.
#pragma once

#include "runtime/call.h"

namespace lockstep::runtime {

/// Device memory that launches borrow. They run one after another, so each may have any of it.
class BlockPool {
 public:
  /// A range that this launch has not borrowed yet. Blocks that no recorded launch uses make way for a new
  /// one.
  backend::Range borrow(DeviceState& device, u64 bytes);
  void next_launch() {
    ++launch_;
    new_bytes_ = 0;
  }
  /// The launches so far are gone.
  void clear() {
    next_launch();
    first_launch_ = launch_;
  }

 private:
  struct Block {
    std::shared_ptr<backend::Memory> memory;
    u64 bytes;
    u64 last_launch;
  };

  std::vector<Block> blocks_;
  u64 first_launch_ = 0;
  u64 launch_ = 0;
  u64 new_bytes_ = 0;  ///< Allocated for this launch.
};

/// A command that reads a launch's log. The host looks at that before it submits any later command.
struct LogRead {
  std::size_t command;
  Program program;
  Extent groups;
};

/// A launch among the commands that stands for several, which the host chooses as it sees their results.
struct SteeredLaunch {
  std::size_t command;
  const KernelState* deferred;  ///< Null for a split whose number of steps only the data knows.
};

/// Gives the memory for the elements that a launch has appended to a list.
using ListRoom = std::function<backend::Range(SymbolId list, u64 elements)>;

/// Its device must outlast it.
struct Recording {
  /// Appends the launch of `call`, all of whose buffers have their memory by now.
  void add_launch(const KernelState& kernel);
  void add_single_launch(const backend::Executable& executable);
  /// Appends the read of the log of `call`, if its program has one.
  void add_log_read(const Program& program);
  /// Whether the host has work to do between the commands.
  bool needs_host() const { return !steered.empty() || !logs.empty(); }
  /// Drops the commands, and keeps their room and the borrowed memory.
  void clear();

  /// Points the launches at `bindings`. Needed before the commands run, since that list may have moved.
  void link();
  void submit(const DeviceState& device, const ListRoom& list_room = {});

  std::vector<backend::Command> commands;
  std::vector<backend::Binding> bindings;  ///< Of all launches, in order.
  std::vector<SteeredLaunch> steered;
  std::vector<LogRead> logs;
  std::vector<std::shared_ptr<const void>> held;
  std::size_t user_commands = 0;
  BlockPool blocks;

  u32 last_step_launches = 0;  ///< The next split with a barrier in a loop is likely to take as many.

  // Room to work in.
  Call call;
  std::vector<backend::Read> reads;
  std::vector<u64> log_words;
  std::vector<backend::Binding> step_bindings;
  std::vector<std::optional<u64>> known_values;
};

}  // namespace lockstep::runtime
