#include "runtime/deferred_kernel.h"

#include <fmt/core.h>

#include "runtime/abandoned_work.h"

namespace lockstep::runtime {

DeferredKernel::DeferredKernel(const std::shared_ptr<DeviceState>& device, const Program& program,
                               bool always_splits) {
  finish_abandoned_work(*device->backend);
  // The steps of a split are launches of their own, each of which would round its sums.
  if (!always_splits && dynamic_cast<RunsDeferredWrites*>(device->backend.get()) != nullptr) {
    as_written = device->load(program);
    return;
  }
  if (device->backend->traits().kind == DeviceKind::Cpu) spreading = lower::Spreading::Copies;
  if (dynamic_cast<HasSumQueues*>(device->backend.get()) != nullptr) spreading = lower::Spreading::Queues;
  lowered = lower::lower_deferred_writes(program, spreading);
  main = std::make_unique<const KernelState>(device, lowered->main, always_splits);
  for (const lower::Channel& channel : lowered->channels)
    channels.emplace_back().landing = device->load(lower::landing_kernel(channel, 1));
  for (const lower::List& list : lowered->lists)
    lists.emplace_back().gather =
        device->load(lower::list_kernel(fmt::format("gather<{}>", name_of(list.word))));
  if (lists.empty()) return;
  scan_units = device->load(lower::list_kernel("scan_units"));
  scan_blocks = device->load(lower::list_kernel("scan_blocks"));
}

}  // namespace lockstep::runtime
