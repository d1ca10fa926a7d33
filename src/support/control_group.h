// The memory limits that a container, a systemd unit or a batch scheduler puts on this process.
#pragma once

#include <lockstep/types.h>

#include <string>

namespace lockstep {

struct GroupMemory {
  u64 limit = ~u64{0};
  u64 free = ~u64{0};  ///< Cached files count as free.
};

/// The tightest over the process's control group and all those above it.
GroupMemory group_memory(const std::string& membership = "/proc/self/cgroup",
                         const std::string& mount = "/sys/fs/cgroup");

}  // namespace lockstep
