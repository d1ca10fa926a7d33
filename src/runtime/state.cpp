#include "runtime/state.h"

#include "ir/validity.h"
#include "runtime/abandoned_work.h"
#include "runtime/deferred_kernel.h"
#include "runtime/interruption.h"
#include "runtime/plan.h"
#include "runtime/recording.h"
#include "support/fork.h"

namespace lockstep::runtime {

KernelState::KernelState(std::shared_ptr<DeviceState> owner, std::shared_ptr<const CodeSource> origin,
                         const Program& loaded, bool always_splits)
    : device(std::move(owner)), source(std::move(origin)), program(loaded), plan(source->plan_of(program)) {
  if (plan != nullptr) {
    for (const Program& launched : plan->programs)
      plan_kernels.push_back(load_kernel(device, source, launched));
    return;
  }
  if (lower::has_deferred_writes(program)) {
    validate(program);
    deferred = std::make_unique<const DeferredKernel>(*this, always_splits);
    resident_groups = deferred->resident_groups();
    return;
  }
  if (always_splits && program.has_grid_barrier()) {
    validate(program);
  } else {
    validate_all_but_barriers(program);  // The cache's key leaves out what only the limits look at.
    executable = load(program);
  }
  resident_groups = (executable ? *executable : step()).resident_groups();
}

KernelState::~KernelState() {
  for (const std::atomic<Recording*>& spare : spare_recordings) delete spare.load();
  const ForkDelay delay;  // Unloading code takes the compiler's locks too.
  executable.reset();
  deferred.reset();
  if (std::unique_ptr<backend::Executable>* loaded = step_executable.find()) loaded->reset();
}

bool KernelState::splits(Extent groups) const {
  return program.has_grid_barrier() && (!executable || !executable->keeps_grid_barriers(groups));
}

const lower::GridSplit& KernelState::split() const {
  return grid_split.get([&] { return source->split(program); });
}

const backend::Executable& KernelState::step() const {
  return *step_executable.get([&] {
    remember_as_valid(split().step);  // It may pass the limits.
    return load(split().step);
  });
}

std::unique_ptr<backend::Executable> KernelState::load(const Program& valid) const {
  // A driver loads code only when its GPU is idle, and nothing can interrupt that.
  finish_abandoned_work(*device->backend);
  const ForkDelay delay;  // A compiler has locks of its own.
  // A poll may wait for Python's lock, which a thread holds while its `fork` waits for this delay.
  const Interruption::Shield shield;
  return source->load(*device, valid);
}

Kernel load_kernel(const std::shared_ptr<DeviceState>& device, std::shared_ptr<const CodeSource> source,
                   const Program& program) {
  return Access::kernel(std::make_shared<const KernelState>(device, std::move(source), program,
                                                            device->options.split_grid_barriers));
}

}  // namespace lockstep::runtime
