// What sharing a CUDA GPU with other libraries takes. _dlpack.py and _routes.py say when each part is needed.
#pragma once

#include "backends/cuda/queue.h"
#include "route.h"

namespace lockstep::python {

/// The CUDA side of a device, which must be a CUDA GPU.
class Cuda {
 public:
  explicit Cuda(const Device& device);

  const Device& device() const { return device_; }
  cuda::Context& context() const { return stream_.context(); }
  cuda::Queue& queue() const { return queue_; }
  int ordinal() const { return ordinal_; }
  /// From a handle, or `None` for Lockstep's own.
  cuda::StreamHandle stream(nb::handle number) const;

  /// Throws the failure of a queued launch, if one is known. Without that it does not wait.
  void throw_known_failure() const;
  /// For a call that is about to wait: its work then runs after all that is on the stream.
  void wait_behind(cuda::StreamHandle stream) const;

 private:
  Device device_;
  const cuda::Stream& stream_;
  cuda::Queue& queue_;
  int ordinal_;
};

/// Queues one call's work on a stream, or adds it to the graph that is being captured there.
class StreamRoute final : public Route, runtime::LaunchQueue {
 public:
  /// It is the thread's route from now until `close`. Throws a known failure.
  StreamRoute(const Cuda& gpu, cuda::StreamHandle stream);
  ~StreamRoute() override { close(); }

  void close() noexcept;
  cuda::StreamHandle stream() const { return stream_; }

  Kind kind() const override { return capture_ != nullptr ? Kind::Captured : Kind::Queued; }
  bool launch(const LaunchRequest& request) override;
  bool fill(const AnyBuffer& to, Scalar element) override;
  bool copy(const AnyBuffer& to, const AnyBuffer& from) override;

  /// With other buffers of the same lengths, and other floats.
  void launch_again(const runtime::PreparedLaunch& launch, std::span<const backend::Binding> bindings,
                    const runtime::LaunchContext& context);
  void hold_in_graph(const AnyBuffer& buffer);

  std::function<void(const LaunchRequest&)> observer;  ///< If there is one, it sees each launch first.

 private:
  bool is_capturing() const override { return false; }
  runtime::Block take(u64 bytes, bool is_zero) override;
  void keep(runtime::Block block) override;
  void hold(std::shared_ptr<const void> /*used*/) override {}
  void add(std::span<const backend::Command> commands, const runtime::LaunchContext& context) override;
  void add_cleanup(std::span<const backend::Command> commands) override;

  runtime::LaunchQueue& target() {
    return capture_ != nullptr ? static_cast<LaunchQueue&>(*capture_) : *this;
  }
  bool is_here(const AnyBuffer& buffer) const;

  const Cuda& gpu_;
  cuda::StreamHandle stream_;
  cuda::Capture* capture_ = nullptr;
  std::optional<cuda::CapturingThread> capturing_;
  std::optional<Route*> outer_;
};

}  // namespace lockstep::python
