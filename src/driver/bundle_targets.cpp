#include "driver/bundle_targets.h"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "backends/cpu/backend.h"
#include "backends/cpu/levels.h"
#include "backends/cpu/processor.h"
#include "backends/cuda/backend.h"
#include "backends/vulkan/backend.h"
#include "bundle/codes.h"
#include "support/text.h"

namespace lockstep::driver {
namespace {

BundleTarget cpu_target(const cpu::Level& level) {
  const std::vector<cpu::InstructionSet> sets = cpu::instruction_sets();
  const codegen::Processor processor =
      std::ranges::find(sets, level.instruction_set, &cpu::InstructionSet::name)->processor;
  return {std::string(level.name), lower::Spreading::Queues,
          [=](const Program& program) { return cpu::code_for(program, processor); }};
}

BundleTarget cuda_target(u32 architecture) {
  return {"sm_" + std::to_string(architecture), lower::Spreading::Replicas,
          [=](const Program& program) { return cuda::code_for_bundle(program, architecture); }};
}

std::vector<BundleTarget> targets_named(const std::string& given) {
  std::string name = given;
  std::erase(name, ' ');
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (name == "vulkan") return {{name, lower::Spreading::Replicas, vulkan::code_for_bundle}};
  // Only the warp's own reductions, of compute capability 8.0, make the code differ.
  if (name == "cuda") return {cuda_target(70), cuda_target(80)};
  if (const std::optional<u32> architecture = cuda::architecture_of(name))
    return {cuda_target(*architecture)};

  std::ranges::replace(name, '_', '-');
  if (name == "cpu") name = cpu::host_level().family;
  if (name == "aarch64") name = "arm64";
  std::vector<BundleTarget> targets;
  for (const cpu::Level& level : cpu::levels) {
    if (name != level.name && name != level.family) continue;
    targets.push_back(cpu_target(level));
  }
  if (!targets.empty()) return targets;
  throw Error(codes::unknown_target, "there is no target " + in_quotes(given),
              "use `cpu`, `cuda` or `vulkan`; or `x86-64`, `x86-64-v1`, `x86-64-v3`, `x86-64-v4`, `arm64`, "
              "`armv8-a`, `armv8.1-a`, or "
              "`sm_N` from `sm_70` on.");
}

}  // namespace

std::vector<BundleTarget> find_bundle_targets(std::span<const std::string> names) {
  const std::array<std::string, 1> usual = {"cpu,cuda,vulkan"};
  std::vector<BundleTarget> targets;
  for (const std::string& list : names.empty() ? usual : names) {
    std::istringstream parts(list + ",");
    for (std::string name; std::getline(parts, name, ',');) {
      for (BundleTarget& target : targets_named(name)) {
        if (std::ranges::count(targets, target.name, &BundleTarget::name) == 0)
          targets.push_back(std::move(target));
      }
    }
  }
  return targets;
}

}  // namespace lockstep::driver
