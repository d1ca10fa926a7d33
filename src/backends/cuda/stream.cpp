#include "backends/cuda/stream.h"

#include "backends/cuda/polling.h"
#include "support/host_memory.h"

namespace lockstep::cuda {
namespace {

template <class Query>
void wait_or_abandon(const Stream& stream, const Query& query) {
  Status status = Status::Success;
  try {
    status = poll_until_ready(query);
  } catch (...) {
    stream.context().abandon(stream.handle());
    throw;
  }
  check(status, "finish its work");
}

}  // namespace

Stream::Stream(Context& context) : context_(context), stream_(context_, driver().destroy_stream) {
  const Current current(context_);
  check(driver().create_stream(stream_.receiver(), stream_non_blocking), "create a stream");
}

void Stream::wait() const {
  wait_or_abandon(*this, [&, query = driver().query_stream] { return query(handle()); });
}

Event::Event(const Stream& stream) : stream_(stream), event_(stream.context(), driver().destroy_event) {
  check(driver().create_event(event_.receiver(), event_without_timing), "create an event");
}

void Event::wait() const {
  wait_or_abandon(stream_, [&, query = driver().query_event] { return query(event_.get()); });
}

PinnedMemory::PinnedMemory(const Stream& stream, std::size_t bytes)
    : memory_(stream.context(), driver().free_pinned) {
  const OutsideCapture outside(stream.context());
  const Status status = driver().allocate_pinned(memory_.receiver(), bytes, host_memory_mapped);
  // This may come amid a transfer. `auto` would take the GPU's error to mean that nothing was written yet.
  if (status == Status::OutOfMemory) refuse_host_memory(bytes);
  check(status, "pin host memory");
  check(driver().pinned_address(&address_, memory_.get(), 0), "map host memory");
}

}  // namespace lockstep::cuda
