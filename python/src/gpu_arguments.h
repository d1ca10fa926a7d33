// The tensors of one call, if they can be used where they are, and the stream that the call belongs on.
// _streams.py has what is known of each library.
#pragma once

#include "gpu.h"

namespace lockstep::python {

struct PlainTensor {
  u64 address;
  Type type;
  nb::object shape;  ///< A tuple.
  u64 size;
};

class GpuArguments {
 public:
  explicit GpuArguments(const Cuda& gpu) : gpu_(gpu) {}

  /// Nothing unless this is a contiguous tensor on the GPU, whose library has the stream of the others.
  std::optional<PlainTensor> take(nb::handle value, bool is_written);
  bool has_tensors() const { return stream_.is_valid(); }
  cuda::StreamHandle stream() const;
  /// Tells the tensors' libraries. Call it before the work, which may fail after it has written a part.
  void announce_writes() const;

 private:
  const Cuda& gpu_;
  nb::handle library_;
  nb::object stream_;
  std::vector<std::pair<nb::handle, nb::handle>> writes_;  // What to call, and the tensor.
};

/// Whether this thread is inside `lockstep.queued`.
bool is_queuing();

}  // namespace lockstep::python
