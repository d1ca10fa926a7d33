#include "backends/vulkan/allocator.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "runtime/codes.h"
#include "support/fork.h"

namespace lockstep::vulkan {
namespace {

constexpr u64 smallest_block = 256;
constexpr u64 largest_small_block = u64{1} << 20;
constexpr u64 shared_slab_bytes = u64{8} << 20;

u64 largest_slab(const Gpu& gpu) {
  return std::min(gpu.largest_buffer, gpu.traits.memory_bytes) / sizeof(u32) * sizeof(u32);
}

[[noreturn]] void throw_short_of_memory(const Gpu& gpu, u64 bytes) {
  throw Error(codes::out_of_device_memory,
              fmt::format("`{}` cannot allocate {} bytes: it has {} in all, and a buffer may have {}",
                          gpu.traits.name, bytes, gpu.traits.memory_bytes, largest_slab(gpu)),
              "release buffers, work in smaller pieces, or use the device `cpu`.");
}

/// The types of memory that will do, best first.
std::vector<u32> memory_types(const Gpu& gpu, u32 allowed, Slab::Place place) {
  constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags mapped =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  // Any other kind, such as protected memory or AMD's uncached, may be used only with a feature of its own.
  constexpr VkMemoryPropertyFlags ordinary = local | mapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  const VkMemoryPropertyFlags needed = place == Slab::Place::Device ? local : mapped;
  const VkMemoryPropertyFlags welcome =
      place == Slab::Place::Host ? u32{VK_MEMORY_PROPERTY_HOST_CACHED_BIT} : local;
  const auto has = [&](u32 type, VkMemoryPropertyFlags flags) {
    return (gpu.memory.memoryTypes[type].propertyFlags & flags) == flags;
  };
  std::vector<u32> types;
  for (u32 type = 0; type < gpu.memory.memoryTypeCount; ++type) {
    const bool is_ordinary = (gpu.memory.memoryTypes[type].propertyFlags & ~ordinary) == 0;
    if ((allowed >> type & 1) != 0 && is_ordinary && has(type, needed)) types.push_back(type);
  }
  std::ranges::stable_partition(types, [&](u32 type) { return has(type, welcome); });
  return types;
}

// Large sizes are rounded by at most an eighth, so that a released block fits a later request.
u64 block_size(u64 bytes) {
  if (bytes <= largest_small_block) return std::bit_ceil(std::max(bytes, smallest_block));
  const u64 step = std::min(std::bit_floor(bytes) / 8, 2 * largest_small_block);
  return (bytes + step - 1) / step * step;
}

}  // namespace

Slab::Slab(const Context& context, u64 bytes, Place place) {
  const char* const action = "allocate memory";
  const Gpu& gpu = context.gpu;
  if (bytes > largest_slab(gpu)) throw_short_of_memory(gpu, bytes);
  // Past this limit a driver's behaviour is undefined.
  counted_in_.reset(&context.allocations);
  if (++context.allocations > gpu.limits.maxMemoryAllocationCount) {
    throw Error(codes::out_of_device_memory,
                fmt::format("`{}` allows {} allocations (maxMemoryAllocationCount), and each buffer above {} "
                            "bytes takes one",
                            gpu.traits.name, gpu.limits.maxMemoryAllocationCount, largest_small_block),
                "release buffers, or use slices of a few large ones.");
  }
  const VkBufferUsageFlags role =
      place == Place::NearDevice ? VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT : VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
  buffer_ = context.make(
      context.CreateBuffer, context.DestroyBuffer,
      VkBufferCreateInfo{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                         .size = bytes,
                         .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                  VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | role},
      action);
  VkMemoryRequirements needs{};
  context.GetBufferMemoryRequirements(context.device, buffer(), &needs);

  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  for (const u32 type : memory_types(gpu, needs.memoryTypeBits, place)) {
    if (needs.size > gpu.memory.memoryHeaps[gpu.memory.memoryTypes[type].heapIndex].size) continue;
    const VkMemoryAllocateInfo request{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, type};
    VkDeviceMemory memory = nullptr;
    const VkResult result = context.AllocateMemory(context.device, &request, nullptr, &memory);
    if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY) continue;
    check(result, action);
    memory_ = {context.device, memory, context.FreeMemory, context.disposer};
    break;
  }
  if (memory_.get() == nullptr) throw_short_of_memory(gpu, bytes);

  check(context.BindBufferMemory(context.device, buffer(), memory_.get(), 0), action);
  const VkBufferDeviceAddressInfo which{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                        .buffer = buffer()};
  address_ = context.GetBufferDeviceAddress(context.device, &which);
  if (place == Place::Device) return;
  void* mapped = nullptr;
  check(context.MapMemory(context.device, memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped), action);
  data_ = static_cast<std::byte*>(mapped);
}

Block Allocator::acquire(u64 bytes) {
  instance();  // Throws in a forked child.
  if (bytes > largest_slab(context_.gpu)) throw_short_of_memory(context_.gpu, bytes);
  bytes = std::min(block_size(bytes), largest_slab(context_.gpu));
  const ForkSafeLock lock(mutex_);
  if (const auto found = idle_.find(bytes); found != idle_.end()) {
    if (bytes > largest_small_block) idle_large_bytes_ -= bytes;
    return std::move(idle_.extract(found).mapped());
  }
  try {
    return carve(bytes);
  } catch (const Error& error) {
    if (error.code() != codes::out_of_device_memory.id || idle_.empty()) throw;
  }
  idle_.clear();
  idle_large_bytes_ = 0;
  return carve(bytes);
}

Block Allocator::carve(u64 bytes) {
  const auto whole_slab = [&](u64 size) {
    return Block{std::make_shared<const Slab>(context_, size, Slab::Place::Device), 0, size};
  };
  if (bytes > largest_small_block) return whole_slab(bytes);
  if (unused_.bytes < bytes) unused_ = whole_slab(shared_slab_bytes);
  unused_.bytes -= bytes;
  return {unused_.slab, unused_.bytes, bytes};
}

void Allocator::release_idle_slabs() {
  const ForkSafeLock lock(mutex_);
  idle_.erase(idle_.upper_bound(largest_small_block), idle_.end());
  idle_large_bytes_ = 0;
}

void Allocator::release(Block block) noexcept {
  const ForkSafeLock lock(mutex_);
  if (block.bytes > largest_small_block) {
    if (idle_large_bytes_ + block.bytes > context_.gpu.traits.memory_bytes / 16) return;
    idle_large_bytes_ += block.bytes;
  }
  const u64 bytes = block.bytes;
  idle_.emplace(bytes, std::move(block));
}

}  // namespace lockstep::vulkan
