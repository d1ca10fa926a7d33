#include "backends/vulkan/batch.h"

#include <cstring>

namespace lockstep::vulkan {
namespace {

constexpr u32 most_commands = 256;
constexpr u32 argument_alignment = 256;  // The most that a device may ask for.
constexpr u32 argument_range = most_argument_words * sizeof(u32);
constexpr u32 argument_capacity = 64 << 10;
constexpr u64 staging_alignment = 64;
// A thread that sleeps on a fence takes tens of microseconds to wake.
constexpr std::chrono::milliseconds longest_spin{2};
constexpr std::chrono::nanoseconds longest_sleep = std::chrono::milliseconds(10);

constexpr VkPipelineStageFlags all_stages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags all_writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags all_accesses = all_writes | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

}  // namespace

Batch::Batch(const Context& context, const Layout& layout)
    : context_(context),
      layout_(layout),
      staging_(context, staging_bytes + sizeof sendings_, Slab::Place::Host),
      arguments_(context, argument_capacity, Slab::Place::NearDevice) {
  const char* const action = "start";
  letters.reserve(most_commands);
  std::memcpy(staging_.data() + staging_bytes, &sendings_, sizeof sendings_);

  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1};
  descriptor_pool_ =
      context.make(context.CreateDescriptorPool, context.DestroyDescriptorPool,
                   VkDescriptorPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                              .maxSets = 1,
                                              .poolSizeCount = 1,
                                              .pPoolSizes = &size},
                   action);
  const VkDescriptorSetAllocateInfo one_set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                            descriptor_pool_.get(), 1, &layout.set.get()};
  check(context.AllocateDescriptorSets(context.device, &one_set, &descriptor_set_), action);
  const VkDescriptorBufferInfo window{arguments_.buffer(), 0, argument_range};
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = descriptor_set_,
                                   .descriptorCount = 1,
                                   .descriptorType = size.type,
                                   .pBufferInfo = &window};
  context.UpdateDescriptorSets(context.device, 1, &write, 0, nullptr);

  command_pool_ = context.make(context.CreateCommandPool, context.DestroyCommandPool,
                               VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                                       .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                                       .queueFamilyIndex = context.gpu.queue_family},
                               action);
  const VkCommandBufferAllocateInfo one_buffer{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                               command_pool_.get(), VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  check(context.AllocateCommandBuffers(context.device, &one_buffer, &command_buffer_), action);
  fence_ = context.make(context.CreateFence, context.DestroyFence,
                        VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, action);
}

bool Batch::has_room(u64 bytes) const {
  return commands_ < most_commands && staged_bytes_ + bytes <= staging_bytes &&
         argument_bytes_ + argument_range <= argument_capacity;
}

u64 Batch::take_staging(u64 bytes) {
  return std::exchange(
      staged_bytes_, staged_bytes_ + (bytes + staging_alignment - 1) / staging_alignment * staging_alignment);
}

void Batch::barrier(VkPipelineStageFlags later_stages, VkAccessFlags later_accesses) {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, all_writes, later_accesses};
  context_.CmdPipelineBarrier(command_buffer_, all_stages, later_stages, 0, 1, &memory, 0, nullptr, 0,
                              nullptr);
}

VkCommandBuffer Batch::next_command() {
  if (commands_++ != 0) {
    barrier(all_stages, all_accesses);
    return command_buffer_;
  }
  const VkCommandBufferBeginInfo once{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  check(context_.ResetCommandPool(context_.device, command_pool_.get(), 0), "record commands");
  check(context_.BeginCommandBuffer(command_buffer_, &once), "record commands");
  return command_buffer_;
}

void Batch::bind_arguments(std::span<const u32> words) {
  std::memcpy(arguments_.data() + argument_bytes_, words.data(), words.size_bytes());
  context_.CmdBindDescriptorSets(command_buffer_, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.pipeline.get(), 0,
                                 1, &descriptor_set_, 1, &argument_bytes_);
  argument_bytes_ += (words.size_bytes() + argument_alignment - 1) / argument_alignment * argument_alignment;
}

// The last barrier also orders the first command of the next batch.
void Batch::send() {
  if (commands_ == 0 || is_sent_) return;
  context_.CmdFillBuffer(next_command(), staging_.buffer(), staging_bytes, sizeof sendings_, ++sendings_);
  barrier(all_stages | VK_PIPELINE_STAGE_HOST_BIT, all_accesses | VK_ACCESS_HOST_READ_BIT);
  check(context_.EndCommandBuffer(command_buffer_), "record commands");
  const VkSubmitInfo submission{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &command_buffer_};
  check(context_.QueueSubmit(context_.queue, 1, &submission, fence_.get()), "start the commands");
  is_sent_ = true;
  end_of_spin_ = std::chrono::steady_clock::now() + longest_spin;
}

// When the device is lost these waits end, but may report success. So a batch's last command leaves its
// number behind the staging memory.
bool Batch::wait_briefly() {
  if (!is_sent_) return true;
  VkResult result = VK_NOT_READY;
  while (result == VK_NOT_READY && context_.gpu.profile.is_hardware &&
         std::chrono::steady_clock::now() < end_of_spin_)
    result = context_.GetFenceStatus(context_.device, fence_.get());
  if (result == VK_NOT_READY)
    result = context_.WaitForFences(context_.device, 1, &fence_.get(), VK_TRUE, longest_sleep.count());
  if (result == VK_TIMEOUT) return false;
  if (result == VK_SUCCESS && std::memcmp(staging_.data() + staging_bytes, &sendings_, sizeof sendings_) != 0)
    result = VK_ERROR_DEVICE_LOST;
  check(result, "finish the commands");
  check(context_.ResetFences(context_.device, 1, &fence_.get()), "finish the commands");
  clear();
  return true;
}

bool Batch::is_running() const {
  return is_sent_ && context_.GetFenceStatus(context_.device, fence_.get()) == VK_NOT_READY;
}

void Batch::forget() noexcept {
  letters.clear();
  if (!is_sent_) clear();
}

void Batch::abandon() noexcept {
  context_.ResetFences(context_.device, 1, &fence_.get());
  letters.clear();
  clear();
}

void Batch::clear() noexcept {
  commands_ = argument_bytes_ = 0;
  staged_bytes_ = 0;
  is_sent_ = false;
}

}  // namespace lockstep::vulkan
