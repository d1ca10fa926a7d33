// Barriers that do not wait for invocations which have ended.
//
// A grid barrier is one 64-bit word of four 16-bit counts: the blocks that have arrived at each of three
// barriers in rotation, and those that have ended. On arriving, a block takes back its mark from two barriers
// before, which nobody can still be watching. On ending it trades its marks for one in the last count.
#pragma once

#include "backends/llvm/ir.h"

namespace lockstep::cuda {

inline constexpr u32 global_space = 1;
inline constexpr u32 shared_space = 3;

/// Uninitialized shared memory, aligned to 16 bytes.
codegen::Value add_shared_memory(codegen::Ir& ir, u64 bytes);

class Barriers {
 public:
  struct Block {
    codegen::Value thread;
    u32 threads;
    bool may_lose_threads;  ///< Some may end while others go on to a barrier.
  };

  Barriers(codegen::Ir& ir, const Block& block) : ir_(ir), block_(block) {}

  void wait_for_block();

  /// At the start of a program with grid barriers. `wait_for_block` must follow.
  void join_grid(codegen::Value word_address, codegen::Value blocks);
  void wait_for_grid();
  /// Where every thread of such a program ends.
  void leave_grid();

 private:
  codegen::Value mark_of(codegen::Value phase, u32 barriers_ago);
  codegen::Value add_to_word(codegen::Value change);
  codegen::Value elect_leader();
  void fence();

  codegen::Ir& ir_;
  Block block_;
  codegen::Value word_ = nullptr;
  codegen::Value blocks_ = nullptr;
  codegen::Value phase_ = nullptr;         // 0, 1, and then 2, 3, 4 over and over.
  codegen::Value last_elected_ = nullptr;  // In shared memory, as is the next.
  codegen::Value ended_threads_ = nullptr;
};

}  // namespace lockstep::cuda
