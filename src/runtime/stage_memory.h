// The memory in which one launch collects what it appends to one list. `lower/append.lk` describes it.
#pragma once

#include "runtime/deferred_kernel.h"
#include "runtime/recording.h"

namespace lockstep::runtime {

class StageMemory {
 public:
  StageMemory(const KernelState& kernel, std::size_t list, const backend::Launch& launch);

  /// False if it has room for all that the kernel can append.
  bool may_run_short() const { return may_run_short_; }

  /// Takes the memory, and adds its bindings to the recording's call.
  void prepare(Recording& recording);
  /// Gives each unit its place in the list, and asks how much room the launch needed.
  void record_report(Recording& recording);
  /// Reads the answer. The next attempt has that room.
  bool had_enough();

  void record_gathering(Recording& recording, const ListRoom& list_room);
  void release();

 private:
  u64 blocks() const { return ceil_divide(units_, lower::List::block) + 1; }
  u64 shards() const { return u64{1} << shard_bits_; }
  // These three lie in `tables_`, in this order.
  backend::Binding counter_binding() const;
  backend::Binding unit_binding() const;
  backend::Binding block_binding() const;
  backend::Binding word_binding() const;
  [[noreturn]] void refuse(std::string_view problem, std::string fix) const;

  const KernelState& kernel_;
  const lower::List& list_;
  const DeferredKernel::ListState& state_;
  u64 units_;
  u32 shard_bits_ = 0;
  u64 shard_words_;
  bool may_run_short_ = true;
  Block words_;
  Block tables_;
  std::vector<u64> counters_;
  u32 appended_words_ = 0;
};

}  // namespace lockstep::runtime
