// The peers of the kernels in bench/kernels.
#pragma once

#include "peer.h"

namespace bench {

/// The arrays and sizes of one problem, in the order in which `workloads/kernel_problems.cpp` makes them.
struct KernelCall {
  struct Array {
    void* data = nullptr;
    std::size_t bytes = 0;
    bool is_result = false;
  };

  Array arrays[8];
  std::uint32_t sizes[4] = {};
  unsigned threads = 0;  ///< For CPU peers.

  template <class T>
  T* array(int index) const {
    return static_cast<T*>(arrays[index].data);
  }
};

/// `kernel_heat`, `kernel_wave` and so on: does the work once. On a GPU it only starts the work.
using KernelPeer = void(const KernelCall& call);

/// `run_on_gpu`: runs a peer once on copies of the arrays, brings the results back, and then times it.
using GpuRunner = void(KernelPeer* peer, const KernelCall& call, const Timer& timer);

}  // namespace bench
