// The passes' kernels, in the order in which they run, over one resident copy of a program's columns.
#pragma once

#include <lockstep/graph.h>

#include <future>

#include "optimizer/edits.h"
#include "optimizer/sources.h"

namespace lockstep::optimizer {

/// How the passes are laid out on a device. No choice changes the result, though too few hops are an error.
struct Schedule {
  u32 group = 1;            ///< 1 walks the rows in order. A multiple of 32 works on all of them at once.
  u32 groups = 1;           ///< The workgroups of a launch with grid barriers, or 0 for all resident.
  u32 rows_per_group = 0;   ///< If not 0, it decides `groups` for each program.
  u32 least_progress = 64;  ///< If 16 waves finish fewer rows, one invocation walks on alone...
  u32 stretch = 1024;       ///< ...for this many rows.
  u32 hash_mask = ~u32{0};  ///< Fewer bits make terms collide.
  u32 most_hops = no_hop_limit;                         ///< Bounds the search for live rows.
  Program (*prepare)(const Program& kernel) = nullptr;  ///< If set, replaces each kernel before loading.
};

Schedule schedule_for(const Traits& traits);

class Pipeline {
 public:
  Pipeline(const Device& device, const Schedule& schedule);
  explicit Pipeline(const Device& device) : Pipeline(device, schedule_for(device.traits())) {}

  /// The program must be valid. The result lasts until the next call. After `most_rounds` it is right, but
  /// another run might improve it.
  const Edits& run(const ProgramData& program, Passes passes, OptimizerStats& stats,
                   u32 most_rounds = ~u32{0});

  LimitFlags check_limits(const ProgramData& program, OptimizerStats& stats);

 private:
  struct Columns;
  struct Analysis;

  /// Takes the next slot of scratch memory. Each run takes its buffers in the same order.
  template <Element T>
  Buffer<T> take(u64 length) {
    return scratch_.take<T>(next_slot_++, length);
  }
  const Kernel& kernel(std::string_view name, std::initializer_list<kit::Generic> generics = {});
  void choose_kernels(const Rows& rows);
  std::optional<Grid> resident_grid() const;
  void record_neighbours(CommandList& list, std::initializer_list<kit::Named> arguments);

  Columns upload(const ProgramData& program);
  Analysis allocate_analysis(const ProgramData& program, Columns& columns);
  void record_blocks(const Columns& columns, const Analysis& analysis);
  void record_effects(CommandList& list, const Columns& columns, const Analysis& analysis);
  void record_values(CommandList& list, const Columns& columns, const Analysis& analysis, Passes passes);
  void record_round(CommandList& list, const Columns& columns, const Analysis& analysis, Passes passes);
  void record_dead(CommandList& list, const Columns& columns, const Analysis& analysis);
  void record_limits(CommandList& list, const Columns& columns);
  std::future<void> load_search(const Analysis& analysis);
  void check_round(Passes passes) const;

  Device device_;
  Schedule schedule_;
  std::optional<kit::KernelSet> kernels_;
  TypeSet folded_types_{};  ///< Those on which `kernels_` can fold constants.
  PersistentBfs search_;
  bool has_loaded_search_ = false;
  Buffer<u64> rules_;
  kit::ScratchPool scratch_;
  std::size_t next_slot_ = 0;
  CommandList first_round_;
  CommandList later_round_;
  CommandList results_;

  Edits edits_;
  std::array<u32, count_words> counts_{};
  std::array<u32, 4> search_summary_{};  ///< The members of `ReachSummary`.
  std::array<u32, exceeded::Count> limit_flags_{};
};

}  // namespace lockstep::optimizer
