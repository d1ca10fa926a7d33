// Launches that go into a CUDA graph. The graph may run at any time and on any stream, so it has its own
// memory for what launches otherwise share, and holds that for as long as it lives.
#pragma once

#include <deque>
#include <set>

#include "backends/cuda/lane.h"

namespace lockstep::cuda {

/// The part of a graph that was captured on one stream. One thread at a time may add to it.
class Capture final : public runtime::LaunchQueue {
 public:
  struct Source {
    StreamHandle stream;
    u64 id;
    GraphHandle graph;
  };

  struct Means {
    Allocator& allocator;
    const Stream& helper;
    std::shared_ptr<const Lane> lane;
    bool needs_seal;
    /// Graphs that run in the device's order may share these.
    std::shared_ptr<std::vector<runtime::Block>> idle_blocks =
        std::make_shared<std::vector<runtime::Block>>();
  };

  /// Needs the context current.
  Capture(const Source& source, Means means);

  bool is_from(const Source& source) const {
    return source.id == source_.id && source.stream == source_.stream;
  }
  /// Whether the graph and all that was made from it are gone, and have finished.
  bool has_ended() const { return *has_ended_; }
  bool uses(const backend::Memory* memory) const;
  const Lane& lane() const { return *means_.lane; }
  const Suspect* find(u32 ticket) const;

  bool is_capturing() const override { return true; }
  runtime::Block take(u64 bytes, bool is_zero) override;
  void keep(runtime::Block block) override;
  void hold(std::shared_ptr<const void> used) override;
  void add(std::span<const backend::Command> commands, const runtime::LaunchContext& context) override;
  void add_cleanup(std::span<const backend::Command> commands) override;

 private:
  void note_memory(const backend::Command& command);

  Source source_;
  Means means_;
  std::shared_ptr<std::atomic<bool>> has_ended_ = std::make_shared<std::atomic<bool>>(false);
  std::set<std::shared_ptr<const void>> held_;

  mutable std::mutex mutex_;  // For what other threads look at.
  std::set<const backend::Memory*> memories_;
  std::deque<Suspect> suspects_;
};

}  // namespace lockstep::cuda
