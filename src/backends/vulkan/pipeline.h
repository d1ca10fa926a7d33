// A program as the driver's machine code.
#pragma once

#include "backends/vulkan/allocator.h"
#include "backends/vulkan/code.h"

namespace lockstep::vulkan {

/// How every shader takes its arguments.
struct Layout {
  explicit Layout(const Context& context);

  Owned<VkDescriptorSetLayout> set;
  Owned<VkPipelineLayout> pipeline;
};

/// The code, packed with what the driver keeps of compiling it.
/// Throws `Error` if the device lacks something that the program needs.
std::vector<std::byte> assemble(const Context& context, const Layout& layout, const Program& program,
                                const Code& code);

/// Enough workgroups to keep the device busy. They never wait for each other, so they need not all fit.
u32 busy_groups(const Gpu& gpu, const Program& program);

class Pipeline final : public backend::Executable {
 public:
  /// `assembled` is the result of `assemble`, and `tables` holds the result of `pack_tables`.
  Pipeline(const Context& context, const Layout& layout, const Program& program,
           std::span<const std::byte> assembled, std::shared_ptr<const DeviceMemory> tables);

  u32 resident_groups() const override { return resident_groups_; }
  bool keeps_grid_barriers(Extent /*groups*/) const override { return true; }

  VkPipeline handle() const { return pipeline_.get(); }
  const Program& program() const { return program_; }
  const ShaderFacts& facts() const { return facts_; }
  const lower::WrittenPrefixes& written_prefixes() const { return written_prefixes_; }
  u64 tables_address() const { return tables_->address(); }

  /// The blocks that run a grid of workgroups.
  Extent blocks(Extent groups) const;

 private:
  Program program_;
  ShaderFacts facts_;
  lower::WrittenPrefixes written_prefixes_;
  u32 resident_groups_;
  std::shared_ptr<const DeviceMemory> tables_;
  Owned<VkPipeline> pipeline_;
};

}  // namespace lockstep::vulkan
