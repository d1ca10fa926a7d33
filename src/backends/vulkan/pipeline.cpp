#include "backends/vulkan/pipeline.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/codes.h"
#include "support/float_mode.h"
#include "support/text.h"

namespace lockstep::vulkan {
namespace {

constexpr const char* compile_action = "compile the kernel";

// One of SPIR-V's universal limits, and the word of a module's header that it bounds.
constexpr u32 most_ids = 4'194'303;
constexpr std::size_t id_bound_word = 3;

void refuse_what_is_missing(const Gpu& gpu, const Program& program, const Shader& shader) {
  const ShaderFacts& facts = shader.facts;
  const auto refuse = [&](const std::string& need, std::string_view remedy) {
    throw Error(codes::unsupported_by_device,
                fmt::format("the kernel {} needs {}", in_quotes(program.name()), need),
                fmt::format("{}, or use the device `cpu`.", remedy));
  };
  const auto limit = [&](u32 needed, u32 present, std::string_view what, std::string_view remedy) {
    if (needed > present)
      refuse(fmt::format("{} {}, and `{}` has {}", needed, what, gpu.traits.name, present), remedy);
  };
  for (std::size_t bit = 0; bit < feature_names.size(); ++bit) {
    if (facts.features[bit] && !gpu.features[bit])
      refuse(fmt::format("{}, which `{}` lacks", feature_names[bit], gpu.traits.name), "avoid that type");
  }
  limit(facts.threads,
        std::min(gpu.limits.maxComputeWorkGroupInvocations, gpu.limits.maxComputeWorkGroupSize[0]),
        "invocations in a workgroup (maxComputeWorkGroupInvocations)", "make the workgroup smaller");
  limit(facts.shared_bytes, gpu.limits.maxComputeSharedMemorySize,
        "bytes of shared memory with those for subgroup ops and early returns (maxComputeSharedMemorySize)",
        "make the shared arrays smaller");
  limit(shader.words[id_bound_word], most_ids, "SPIR-V ids", "split the kernel");
}

Owned<VkPipelineCache> make_cache(const Context& context, std::span<const std::byte> contents) {
  return context.make(context.CreatePipelineCache, context.DestroyPipelineCache,
                      VkPipelineCacheCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                                .initialDataSize = contents.size(),
                                                .pInitialData = contents.data()},
                      compile_action);
}

Owned<VkPipeline> make_pipeline(const Context& context, const Layout& layout, const Shader& shader,
                                VkPipelineCache cache) {
  const DefaultFloatMode for_the_drivers_compiler;
  const Owned<VkShaderModule> module =
      context.make(context.CreateShaderModule, context.DestroyShaderModule,
                   VkShaderModuleCreateInfo{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                            .codeSize = shader.words.size() * sizeof(u32),
                                            .pCode = shader.words.data()},
                   compile_action);
  VkComputePipelineCreateInfo request{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                .module = module.get(),
                                                .pName = "main"},
                                      .layout = layout.pipeline.get()};
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo width{
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, nullptr, subgroup_size};
  if (shader.facts.needs_subgroups_of_32) {
    request.stage.pNext = &width;
    request.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  VkPipeline handle = nullptr;
  const VkResult result =
      context.CreateComputePipelines(context.device, cache, 1, &request, nullptr, &handle);
  Owned<VkPipeline> pipeline(context.device, handle, context.DestroyPipeline, context.disposer);
  check(result, compile_action);
  return pipeline;
}

std::vector<std::byte> pipeline_cache_of(const Context& context, const Layout& layout, const Shader& shader) {
  const Owned<VkPipelineCache> cache = make_cache(context, {});
  const Owned<VkPipeline> pipeline = make_pipeline(context, layout, shader, cache.get());
  std::size_t bytes = 0;
  check(context.GetPipelineCacheData(context.device, cache.get(), &bytes, nullptr), compile_action);
  std::vector<std::byte> contents(bytes);
  check(context.GetPipelineCacheData(context.device, cache.get(), &bytes, contents.data()), compile_action);
  contents.resize(bytes);
  return contents;
}

}  // namespace

Layout::Layout(const Context& context) {
  const VkDescriptorSetLayoutBinding binding{0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1,
                                             VK_SHADER_STAGE_COMPUTE_BIT, nullptr};
  set = context.make(
      context.CreateDescriptorSetLayout, context.DestroyDescriptorSetLayout,
      VkDescriptorSetLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                      .bindingCount = 1,
                                      .pBindings = &binding},
      "start");
  const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, pushed_words * sizeof(u32)};
  pipeline = context.make(context.CreatePipelineLayout, context.DestroyPipelineLayout,
                          VkPipelineLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                                     .setLayoutCount = 1,
                                                     .pSetLayouts = &set.get(),
                                                     .pushConstantRangeCount = 1,
                                                     .pPushConstantRanges = &pushed},
                          "start");
}

std::vector<std::byte> assemble(const Context& context, const Layout& layout, const Program& program,
                                const Code& code) {
  refuse_what_is_missing(context.gpu, program, code.shader);
  std::vector<std::byte> compiled;
  // lavapipe puts nothing into a pipeline cache.
  if (context.gpu.profile.is_hardware) compiled = pipeline_cache_of(context, layout, code.shader);
  return packed(code, compiled);
}

u32 busy_groups(const Gpu& gpu, const Program& program) {
  const u32 threads_per_unit = gpu.profile.is_hardware && !program.has_grid_barrier() ? 2048 : 1024;
  return gpu.traits.compute_units *
         std::clamp(threads_per_unit / program.data().workgroup_invocations(), 1U, 16U);
}

Pipeline::Pipeline(const Context& context, const Layout& layout, const Program& program,
                   std::span<const std::byte> assembled, std::shared_ptr<const DeviceMemory> tables)
    : program_(program), resident_groups_(busy_groups(context.gpu, program)), tables_(std::move(tables)) {
  Code code;
  std::vector<std::byte> compiled;
  Unpacker{assembled}(code, compiled);
  facts_ = code.shader.facts;
  written_prefixes_ = std::move(code.written_prefixes);
  pipeline_ = make_pipeline(context, layout, code.shader, make_cache(context, compiled).get());
}

Extent Pipeline::blocks(Extent groups) const {
  const u32 merged = facts_.merged_invocations;
  if (merged != 0)
    groups.x = static_cast<u32>((u64{groups.x} * program_.workgroup().x + merged - 1) / merged);
  groups.y = static_cast<u32>((u64{groups.y} + facts_.stacked_rows - 1) / facts_.stacked_rows);
  return groups;
}

}  // namespace lockstep::vulkan
