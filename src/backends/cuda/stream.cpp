#include "backends/cuda/stream.h"

#include "support/host_memory.h"

namespace lockstep::cuda {
namespace {

ContextHandle primary_context(int device) {
  ContextHandle context = nullptr;
  check(driver().retain_context(&context, device), "create a context");
  return context;
}

}  // namespace

// A failure here shows again in the first call that needs the context, so destructors can use this class.
Current::Current(ContextHandle context) : driver_(driver()) {
  ContextHandle previous = nullptr;
  driver_.current_context(&previous);
  if (previous == context) return;
  driver_.set_context(context);
  displaced_ = previous;
}

Current::~Current() {
  if (displaced_) driver_.set_context(*displaced_);
}

Stream::Stream(int device) : context_(primary_context(device)), stream_(context_, driver().destroy_stream) {
  const Current current(context_);
  check(driver().create_stream(stream_.receiver(), stream_non_blocking), "create a stream");
}

Event::Event(const Stream& stream)
    : stream_(stream.handle()), event_(stream.context(), driver().destroy_event) {
  check(driver().create_event(event_.receiver(), event_without_timing), "create an event");
}

PinnedMemory::PinnedMemory(const Stream& stream, std::size_t bytes)
    : memory_(stream.context(), driver().free_pinned) {
  const Status status = driver().allocate_pinned(memory_.receiver(), bytes, host_memory_mapped);
  // This may come amid a transfer. `auto` would take the GPU's error to mean that nothing was written yet.
  if (status == Status::OutOfMemory) refuse_host_memory(bytes);
  check(status, "pin host memory");
  check(driver().pinned_address(&address_, memory_.get(), 0), "map host memory");
}

}  // namespace lockstep::cuda
