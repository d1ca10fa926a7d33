// A stream of Lockstep's own, and what lives in it.
#pragma once

#include "backends/cuda/context.h"

namespace lockstep::cuda {

class Stream {
 public:
  explicit Stream(Context& context);

  Context& context() const { return context_; }
  StreamHandle handle() const { return stream_.get(); }
  /// Needs the context current. If it is interrupted, the work runs on as the context's abandoned work.
  void wait() const;

 private:
  Context& context_;
  Owned<StreamHandle> stream_;
};

/// A point in the stream's work. Use it with the context current.
class Event {
 public:
  explicit Event(const Stream& stream);

  /// Moves the point to the end of all that has been queued.
  void record() const { record_on(stream_.handle()); }
  void record_on(StreamHandle stream) const {
    check(driver().record_event(event_.get(), stream), "mark its progress");
  }
  /// What is queued on the stream from now on runs after the point.
  void make_wait(StreamHandle stream) const {
    check(driver().make_stream_wait(stream, event_.get(), 0), "order its streams");
  }
  /// These return at once if nothing was recorded. After a failure the event counts as reached.
  bool is_reached() const { return driver().query_event(event_.get()) != Status::NotReady; }
  /// As `Stream::wait`.
  void wait() const;
  /// Cannot be interrupted, so no kernel may be queued before the point.
  void wait_for_transfer() const { check(driver().wait_for_event(event_.get()), "finish a transfer"); }

 private:
  const Stream& stream_;
  Owned<EventHandle> event_;
};

/// Host memory that the GPU can reach by itself.
class PinnedMemory {
 public:
  PinnedMemory(const Stream& stream, std::size_t bytes);

  std::byte* data() const { return static_cast<std::byte*>(memory_.get()); }
  Address device_address() const { return address_; }

 private:
  Owned<void*> memory_;
  Address address_ = 0;
};

}  // namespace lockstep::cuda
