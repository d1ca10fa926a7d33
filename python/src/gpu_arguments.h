// The tensors of one call, if they can be used where they are, and the stream that the call belongs on.
// _streams.py has what is known of each library.
#pragma once

#include "gpu.h"

namespace lockstep::python {

struct PlainTensor {
  void add_axis(i64 extent);
  void set_shape(nb::handle tuple);
  nb::tuple shape() const;

  u64 address = 0;
  Type type = Type::Void;
  u64 size = 1;
  std::size_t axes = 0;
  std::array<i64, ArrayShape::max_axes> extents{};  ///< Of the first axes.
  nb::object buffer{};                              ///< The `Memory`, if it is Lockstep's own.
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
