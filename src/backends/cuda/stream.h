// A GPU's context, the one stream on which all of a device's work runs in order, and what lives in them.
#pragma once

#include <optional>

#include "backends/cuda/driver.h"

namespace lockstep::cuda {

/// Makes a context current on this thread for a while. One that stayed would choose the GPU for the thread's
/// later calls of the CUDA runtime.
class Current {
 public:
  explicit Current(ContextHandle context);
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current();

 private:
  const Driver& driver_;
  std::optional<ContextHandle> displaced_;
};

/// A driver's object. Destroying it needs no current context, and in a forked child does nothing.
template <class Handle>
class Owned {
 public:
  using Release = Status (*)(Handle);

  Owned(ContextHandle context, Release release) : context_(context), release_(release) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {  // NOLINT(bugprone-exception-escape): `Current` throws only after a fork.
    if (handle_ == nullptr || is_forked()) return;
    const Current current(context_);
    release_(handle_);
  }

  /// Where the call that creates the object puts it.
  Handle* receiver() { return &handle_; }
  Handle get() const { return handle_; }

 private:
  ContextHandle context_;
  Release release_;
  Handle handle_ = nullptr;
};

class Stream {
 public:
  /// Shares the GPU's primary context with any other CUDA code in the process. Making that context takes a
  /// third of a second, so it is kept until the process ends.
  explicit Stream(int device);

  ContextHandle context() const { return context_; }
  StreamHandle handle() const { return stream_.get(); }
  void wait() const { check(driver().wait_for_stream(handle()), "finish its work"); }

 private:
  ContextHandle context_;
  Owned<StreamHandle> stream_;
};

/// A point in the stream's work. Use it with the context current.
class Event {
 public:
  explicit Event(const Stream& stream);

  /// Moves the point to the end of all that has been queued.
  void record() const { check(driver().record_event(event_.get(), stream_), "mark its progress"); }
  /// These return at once if nothing was recorded. After a failure the event counts as reached.
  bool is_reached() const { return driver().query_event(event_.get()) != Status::NotReady; }
  void wait() const { check(driver().wait_for_event(event_.get()), "finish its work"); }

 private:
  StreamHandle stream_;
  Owned<EventHandle> event_;
};

/// Host memory that the GPU can reach by itself. Create it with the context current.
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
