#include "runtime/interruption.h"

#include <gmock/gmock.h>
#include <lockstep/text.h>

#include "helpers/devices.h"

namespace lockstep::vulkan {
namespace {

struct Stopped {};

/// Asked only by the back end's wait: the runtime also asks before it submits.
class StopInTheWait final : public runtime::Interruption {
  void throw_if_due() override {
    if (++polls_ == 3) throw Stopped{};
  }

  u32 polls_ = 0;
};

class InterruptedWait : public testing::DeviceTest {};
INSTANTIATE_TEST_SUITE_P(On, InterruptedWait, ::testing::Values("vulkan"),
                         [](const auto& device) { return device.param; });

// The validation layers see to it that nothing is destroyed while the launch uses it.
TEST_P(InterruptedWait, LeavesTheLaunchRunningAndTheDeviceWorking) {
  const Device own = open_device("vulkan");
  const Kernel next = own.load(parse("kernel k(a: inout u32[]) { a[gid.x] += 1; }"));
  {
    const Kernel slow = own.load(parse(R"(kernel k(passes: u32, a: inout u32[]) threads(1 << 14) {
      var x = gid.x;
      for i in 0..passes { x = x * x + i; }
      a[gid.x] = x;
      trap("nobody waits for this");
    })"));
    const Buffer<u32> buffer = own.allocate<u32>(1 << 20);
    const StopInTheWait stop;
    EXPECT_THROW(slow.run(testing::is_software(own) ? 60'000 : 60'000'000, buffer), Stopped);
  }
  EXPECT_THAT(next.run(std::vector<u32>{1, 2}).get<u32>("a"), ::testing::ElementsAre(2, 3));
}

}  // namespace
}  // namespace lockstep::vulkan
