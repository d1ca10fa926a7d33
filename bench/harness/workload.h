// What a file in workloads/ needs: a way to register itself, its device, and the table.
#pragma once

#include <lockstep/device.h>

#include <map>

#include "harness/system.h"
#include "harness/table.h"
#include "harness/timing.h"

namespace bench {

/// One workload on one device.
struct Run {
  lockstep::Device device;
  Table& table;
  const std::map<std::string, std::string>& peer_paths;  ///< From `--peer NAME=PATH`.

  bool on_gpu() const { return device.traits().kind == lockstep::DeviceKind::Gpu; }
  bool on_vulkan() const { return device.name().starts_with("vulkan"); }
  /// The same on the first CUDA device, if there is one.
  std::optional<Run> on_cuda() const {
    for (const lockstep::DeviceListing& listing : lockstep::list_devices()) {
      if (listing.name == "cuda:0" && listing.available)
        return Run{lockstep::open_device("cuda"), table, peer_paths};
    }
    return std::nullopt;
  }
  /// For a CPU peer, so that it has as many as Lockstep.
  unsigned threads() const { return device.traits().compute_units; }
  void add(const Row& row) const { table.add(device.name(), row); }
};

/// Fails the workload unless `holds`. `what` names the result, as in "PoCL's histogram".
void require_correct(bool holds, const std::string& what);

/// Define one at namespace scope for each workload. Those of a file run in the order of their definitions.
struct Registration {
  /// `name` is `FAMILY/WORKLOAD`. `devices` are back ends, such as `cpu` and `cuda`.
  Registration(std::string name, std::vector<std::string> devices, std::function<void(const Run&)> measure);
};

}  // namespace bench
