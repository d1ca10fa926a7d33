#include "runtime/deferred_kernel.h"

namespace lockstep::runtime {

DeferredKernel::DeferredKernel(const KernelState& kernel, bool always_splits) {
  backend::Backend& backend = *kernel.device->backend;
  // The steps of a split are launches of their own, each of which would round its sums.
  if (!always_splits && dynamic_cast<RunsDeferredWrites*>(&backend) != nullptr) {
    as_written = kernel.load(kernel.program);
    return;
  }
  if (backend.traits().kind == DeviceKind::Cpu) spreading = lower::Spreading::Copies;
  if (dynamic_cast<HasSumQueues*>(&backend) != nullptr) spreading = lower::Spreading::Queues;
  lowered = kernel.source->lower_deferred_writes(kernel.program, spreading);
  main = std::make_unique<const KernelState>(kernel.device, kernel.source, lowered->main, always_splits);
  const auto load = [&](const Helper& helper) { return kernel.load(kernel.source->helper(helper)); };
  for (const lower::Channel& channel : lowered->channels)
    channels.emplace_back().landing = load({Helper::Landing{channel, 1}});
  for (const lower::List& list : lowered->lists) lists.emplace_back().gather = load(Helper::gather(list));
  if (lists.empty()) return;
  scan_units = load({Helper::OfLists{"scan_units"}});
  scan_blocks = load({Helper::OfLists{"scan_blocks"}});
}

}  // namespace lockstep::runtime
