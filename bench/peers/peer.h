// What the benchmark and its peers share. Each folder here is one module, loaded at run time, whose entry
// points are `extern "C"` functions. They report a failure by throwing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>

namespace bench {

/// Thrown by a peer whose driver or program is not installed.
struct PeerMissing : std::exception {};

/// A peer prepares its data, then passes this a function that does the work once and waits for it.
using Timer = std::function<void(const std::function<void()>& work)>;

/// One of the kernels in examples/, with its arguments in the order of its parameters.
struct ExampleCall {
  struct Input {
    const void* data = nullptr;
    std::size_t bytes = 0;
  };

  std::uint32_t numbers[3] = {};
  float rate = 0;
  Input inputs[2];
  void* output = nullptr;
  std::size_t output_bytes = 0;
  unsigned threads = 0;         ///< For CPU peers.
  bool with_transfers = false;  ///< For GPU peers: time the uploads and the read too.

  template <class T>
  const T* input(int index) const {
    return static_cast<const T*>(inputs[index].data);
  }
};

/// `example_xor`, `example_matmul` and so on, in every module.
using ExamplePeer = void(const ExampleCall& call, const Timer& timer);

/// `device_copy`: copies this many bytes within the GPU's memory.
using DeviceCopyPeer = void(std::size_t bytes, const Timer& timer);

/// `small_launches`: launches a kernel that adds 1 to a counter, `batch` times for each wait. Gives the
/// counter.
using SmallLaunchesPeer = std::uint32_t(unsigned batch, const Timer& timer);

/// `transfers`: moves ordinary memory to the GPU, and then back to `to`.
using TransfersPeer = void(const void* from, void* to, std::size_t bytes, const Timer& upload,
                           const Timer& read);

}  // namespace bench
