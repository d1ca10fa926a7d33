// The planes and marks of one channel, for one launch. `lower/planes.lk` describes them.
#pragma once

#include "runtime/deferred_kernel.h"
#include "runtime/recording.h"

namespace lockstep::runtime {

class PlaneMemory {
 public:
  static constexpr u64 most_bytes_for_all_planes = u64{64} << 20;

  /// If all planes fit into `most_bytes`, the launch gets them, so that it surely runs only once.
  PlaneMemory(const KernelState& kernel, std::size_t channel, const backend::Launch& launch,
              BlockSource& blocks, u64 most_bytes = most_bytes_for_all_planes);

  /// False if every plane has memory.
  bool may_run_short() const { return resident_ != channel_.all_planes(); }

  /// Takes the memory, and adds its bindings to the recording's call.
  void prepare(Recording& recording);
  /// Asks which planes the launch wanted in vain.
  void record_report(Recording& recording);
  /// Reads the answer. The next attempt has those planes too.
  bool had_enough();
  /// Frees the planes of an attempt that has failed.
  void discard() { planes_ = {}; }

  void record_landing(Recording& recording);
  /// Once the sums have landed.
  void release();

 private:
  u64 words() const { return target_.value * channel_.plane_count(resident_) << replica_bits_; }
  backend::Binding plane_binding(u64 length) const;
  backend::Binding mark_binding(u64 length) const;
  void take_planes();

  const KernelState& kernel_;
  BlockSource& blocks_;
  const lower::Channel& channel_;
  const DeferredKernel::ChannelState& state_;
  backend::Binding target_;
  u64 resident_;
  u32 copies_ = 1;
  u32 replica_bits_ = 0;
  u64 mark_bytes_;  // Of one copy.
  bool has_run_ = false;
  Block planes_;
  Block marks_;
  std::vector<std::byte> missed_;  // The first row of marks of each copy.
};

}  // namespace lockstep::runtime
