// The results of one run's lists, whose lengths are known only once the kernel has run.
#pragma once

#include "runtime/call.h"

namespace lockstep::runtime {

/// Adds a list that starts with `first` to the results, and gives the memory for the rest of it.
std::span<std::byte> add_host_list(Results& results, const Program& program, SymbolId list, u64 length,
                                   std::span<const std::byte> first);

class GrowingLists {
 public:
  GrowingLists(const KernelState& kernel, const Call& call, Results& results)
      : kernel_(kernel), call_(call), results_(results) {}

  /// Adds the list to the results, and gives the memory for its new elements.
  backend::Range make_room(SymbolId list, u64 elements);
  /// Once those have been written: brings them to the host, or the old ones to a new buffer.
  void finish();

 private:
  backend::Range grow_on_device(SymbolId list, u64 length);
  backend::Range grow_on_host(SymbolId list, u64 length);

  const KernelState& kernel_;
  const Call& call_;
  Results& results_;
  std::vector<backend::Command> transfers_;
  std::vector<Block> borrowed_;
};

}  // namespace lockstep::runtime
