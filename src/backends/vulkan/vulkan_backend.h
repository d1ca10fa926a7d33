// The back end with its compiler. Tests use it to see what the checks found, and to take a device for less
// than it is.
#pragma once

#include "backends/vulkan/runner.h"

namespace lockstep::vulkan {

class VulkanBackend final : public Runner {
 public:
  VulkanBackend(Gpu gpu, const DeviceOptions& options);

  std::vector<std::byte> compile(const Program& program) override;

  const Profile& profile() const { return profile_; }
  /// Compiles for this profile from now on, without the kernel cache.
  void assume(const Profile& profile);

 private:
  Findings findings(const DeviceOptions& options);

  Profile profile_;
};

}  // namespace lockstep::vulkan
