#include "support/control_group.h"

#include <algorithm>
#include <array>
#include <fstream>

#include "support/system_files.h"

namespace lockstep {
namespace {

/// The names in one of the two versions of the interface.
struct Version {
  std::string_view controller;  ///< What precedes the group's path in the list of memberships.
  const char* tree;
  const char* limit;
  const char* usage;
  std::array<std::string_view, 2> reclaimable;
};
constexpr std::array<Version, 2> versions = {{
    {"0::", "", "/memory.max", "/memory.current", {"\nactive_file", "\ninactive_file"}},
    {":memory:",
     "/memory",
     "/memory.limit_in_bytes",
     "/memory.usage_in_bytes",
     {"total_active_file", "total_inactive_file"}},
}};

/// Version 1 writes the absence of a limit as a number near 2^63.
constexpr u64 unlimited = u64{1} << 62;

void tighten(GroupMemory& memory, const std::string& group, const Version& version) {
  const u64 limit = system_number((group + version.limit).c_str()).value_or(unlimited);
  if (limit >= unlimited) return;
  u64 used = system_number((group + version.usage).c_str()).value_or(0);
  for (const std::string_view label : version.reclaimable)
    used -= std::min(used, system_number((group + "/memory.stat").c_str(), label).value_or(0));
  memory = {std::min(memory.limit, limit), std::min(memory.free, limit - std::min(used, limit))};
}

}  // namespace

GroupMemory group_memory(const std::string& membership, const std::string& mount) {
  GroupMemory memory;
  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {
    for (const Version& version : versions) {
      const std::size_t at = line.find(version.controller);
      if (at == std::string::npos) continue;
      // A container may have its own group at the top of the tree, whatever the path says.
      std::string path = line.substr(at + version.controller.size());
      if (!path.ends_with('/')) path += '/';
      for (std::size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1))
        tighten(memory, mount + version.tree + path.substr(0, end), version);
    }
  }
  return memory;
}

}  // namespace lockstep
