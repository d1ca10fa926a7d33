#include "library/match/workspace.h"

namespace lockstep::match {

ResidentTables::ResidentTables(const Device& device, const Tables& tables)
    : automata{.headers = kit::share(device, tables.headers),
               .data = kit::share(device, tables.data),
               .class_maps = kit::share(device, tables.class_maps)},
      grams{.fold = tables.fold,
            .tier_masks = kit::share(device, tables.tier_masks),
            .buckets = kit::share(device, tables.buckets),
            .entries = kit::share(device, tables.entries),
            .data = automata.data,
            .class_maps = automata.class_maps,
            .glance_steps = kit::share(device, tables.glance_steps)},
      string_sieve(kit::share(device, tables.string_sieve)),
      fine_sieve(kit::share(device, tables.fine_sieve)),
      coarse_sieve(kit::share(device, tables.coarse_sieve)),
      prefixes(kit::share(device, tables.prefixes)),
      filter(kit::share(device, tables.filter)),
      unfiltered(kit::share(device, tables.unfiltered)) {}

Workspace::Workspace(const Device& device, const Tables& host_tables, const Tuning& sizes)
    : tables(host_tables),
      tuning(sizes),
      // On a CPU, `mark` is one vector wide, and the rest is scalar code.
      shape(sizes.is_for_gpu ? KernelShape{256, 32, 9} : KernelShape{32, 1, 128}),
      resident(device, host_tables),
      kernels(device, kernel_library()),
      scratch(device, kit::ScratchPool::Growth::Spare),
      list(device) {}

void Workspace::record(kit::Launch&& launch) {
  const Kernel& kernel = launch.kernel();
  const std::vector<Argument> arguments = std::move(launch).arguments();
  if (tuning.before_launch) {
    submit();
    tuning.before_launch(kernel, arguments);
  }
  list.launch(kernel, arguments);
}

void Workspace::submit() {
  if (list.size() != 0) list.submit();
  list.clear();
}

}  // namespace lockstep::match
