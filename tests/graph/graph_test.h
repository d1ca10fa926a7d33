// A suite that runs graphs with a given schedule on every device.
#pragma once

#include "graph/random_graphs.h"
#include "helpers/devices.h"
#include "library/graph/engine.h"
#include "library/graph/serial.h"

namespace lockstep::testing {

namespace serial = graph::serial;

/// Both schedules run on every device.
inline constexpr std::array<u32, 2> group_sizes = {1, 64};

class GraphTest : public DeviceTest {
 protected:
  static std::shared_ptr<graph::Kernels> kernels() {
    static std::map<std::string, std::shared_ptr<graph::Kernels>> loaded;
    if (!loaded.contains(GetParam())) loaded[GetParam()] = graph::Kernels::shared_on(device());
    return loaded[GetParam()];
  }

  // With one workgroup a thread, a GPU would have thousands.
  static Graph scheduled(const Adjacency& adjacency, graph::Schedule schedule) {
    if (device().traits().kind == DeviceKind::Gpu) schedule.groups = is_software(device()) ? 3 : 7;
    return graph::GraphAccess::make(adjacency, kernels(), schedule);
  }
};

}  // namespace lockstep::testing
