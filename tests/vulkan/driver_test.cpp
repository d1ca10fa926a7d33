// What the specification allows a driver, and a caller, to do.
#include <gmock/gmock.h>
#include <lockstep/text.h>

#include <cfenv>

#include "backends/vulkan/vulkan_backend.h"
#include "helpers/devices.h"

namespace lockstep::vulkan {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Property;
using ::testing::Throws;

constexpr u64 mebibyte = 1 << 20;

auto fails_with(const std::string& code, const std::string& text) {
  return Throws<Error>(Property(&Error::what, AllOf(HasSubstr(code), HasSubstr(text))));
}

Device open(Gpu gpu) { return Device(std::make_unique<VulkanBackend>(std::move(gpu), DeviceOptions{})); }

class Driver : public ::testing::Test {
 protected:
  void SetUp() override {
    if (const auto reason = testing::why_absent("vulkan")) GTEST_SKIP() << *reason;
  }
};

// A driver starts its threads once, so this takes a process in which nothing has looked for devices.
TEST(DriverThreads, DoNotInheritTheCallersRounding) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto add_while_rounding_up = [] {
    std::fesetround(FE_UPWARD);
    if (testing::why_absent("vulkan")) std::_Exit(0);
    const Kernel kernel =
        open_device("vulkan").load(parse("kernel k(a: inout f32[]) workgroup(1) { a[0] += a[1]; }"));
    const bool is_nearest = kernel.run(std::vector{1.0F, 1e-10F}).get<f32>("a")[0] == 1;
    std::_Exit(is_nearest && std::fegetround() == FE_UPWARD ? 0 : 1);
  };
  EXPECT_EXIT(add_while_rounding_up(), ::testing::ExitedWithCode(0), "");
  if (const auto reason = testing::why_absent("vulkan")) GTEST_SKIP() << *reason;
}

// After a reset, a system may signal the fences of the work that it dropped.
TEST_F(Driver, WorkThatWasDroppedIsAnErrorThoughTheWaitSucceeds) {
  auto backend = std::make_unique<VulkanBackend>(find_gpus().front(), DeviceOptions{});
  Context& context = backend->context();
  const Device device(std::move(backend));
  const Buffer<u32> buffer = device.upload(std::vector<u32>{1, 2});
  static const PFN_vkQueueSubmit submit = context.QueueSubmit;
  context.QueueSubmit = [](VkQueue queue, u32, const VkSubmitInfo*, VkFence fence) {
    return submit(queue, 0, nullptr, fence);
  };
  EXPECT_THAT([&] { buffer.read(); }, fails_with("D002", "the device is lost"));
}

TEST_F(Driver, AllocationsStayWithinTheirCountAndIdleOnesGiveWay) {
  Gpu gpu = find_gpus().front();
  gpu.limits.maxMemoryAllocationCount = 10;
  const Device device = open(gpu);
  std::vector<Buffer<u8>> buffers;
  const auto allocate_ten = [&] {
    while (buffers.size() < 10) buffers.push_back(device.allocate<u8>(2 * mebibyte));
  };
  EXPECT_THAT(allocate_ten, fails_with("D003", "maxMemoryAllocationCount"));
  buffers.pop_back();
  EXPECT_THAT(device.allocate<u8>(3 * mebibyte).slice(0, 1).read(), ElementsAre(0));
}

TEST_F(Driver, IdleMemoryIsGivenBackOnRequest) {
  VulkanBackend backend(find_gpus().front(), {});
  const u32 at_the_start = backend.context().allocations;
  backend.allocate(4 * mebibyte);
  EXPECT_EQ(backend.context().allocations, at_the_start + 1);
  backend.release_idle_memory();
  EXPECT_EQ(backend.context().allocations, at_the_start);
}

TEST_F(Driver, ABufferMayBeAsLargeAsTheLimit) {
  Gpu gpu = find_gpus().front();
  gpu.largest_buffer = 32 * mebibyte - 4;
  const Device device = open(gpu);
  EXPECT_THAT(device.allocate<u8>(gpu.largest_buffer).slice(gpu.largest_buffer - 1, 1).read(),
              ElementsAre(0));
  EXPECT_THAT([&] { device.allocate<u8>(gpu.largest_buffer + 1); }, fails_with("D003", "33554429"));
}

TEST_F(Driver, MemoryThatNeedsAFeatureIsNotUsed) {
  Gpu gpu = find_gpus().front();
  for (VkMemoryType& type : gpu.memory.memoryTypes)
    type.propertyFlags |= VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD;
  EXPECT_THAT([&] { open(gpu); }, fails_with("D003", "cannot allocate"));
}

}  // namespace
}  // namespace lockstep::vulkan
