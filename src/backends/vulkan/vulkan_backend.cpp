#include "backends/vulkan/vulkan_backend.h"

#include <cstring>

#include "backends/vulkan/backend.h"
#include "runtime/codes.h"
#include "runtime/kernel_cache.h"
#include "support/files.h"
#include "text/embedded_program.h"

namespace lockstep::vulkan {
namespace {

using lower::Exact;

/// A bundle cannot know its device, so it has code for each of these, and takes the first that suits. The
/// first is what the checks find on NVIDIA's driver, and the last suits any device.
constexpr std::array<Profile, 2> bundled_profiles = {
    Profile{.floats = {.f32 = {true, Exact::WithoutSubnormals, Exact::Never, Exact::WithoutSubnormals},
                       .f64 = lower::no_flaws,
                       .has_f64 = true},
            .has_subgroups_of_32 = true,
            .cuts_loops = false,
            .folds_zeros = false,
            .is_hardware = true},
    Profile{.hides_comparisons = true}};

Code code_for(const Program& program, const Profile& profile) {
  return {profile, emit_spirv(program, profile), lower::WrittenPrefixes(program)};
}

Profile without_flaws(Profile profile) {
  profile.floats.f32 = profile.floats.f64 = lower::no_flaws;
  profile.cuts_loops = false;
  profile.folds_zeros = false;
  profile.is_hardware = false;
  return profile;
}

}  // namespace

Program probe_kernel(std::string_view name) {
  return embedded_program("backends/vulkan/probes.lk", std::string(name));
}

std::vector<std::byte> probe_for_bundle(const Program& probe) {
  return packed(code_for(probe, without_flaws({})));
}

std::vector<std::byte> code_for_bundle(const Program& program) {
  std::vector<Code> versions;
  for (const Profile& profile : bundled_profiles) {
    if (!program.has_grid_barrier()) versions.push_back(code_for(program, profile));
  }
  return packed(versions);
}

std::unique_ptr<backend::Backend> make_backend(u32 index, const DeviceOptions& options) {
  return std::make_unique<VulkanBackend>(usable_gpu(index), options);
}

VulkanBackend::VulkanBackend(Gpu gpu, const DeviceOptions& options)
    : Runner(std::move(gpu), options), profile_(context().gpu.profile) {
  const Findings found = findings(options);
  profile_ = with_findings(profile_, found);
  traits_.target += " " + to_hex(std::as_bytes(std::span(&found, 1)));
}

Findings VulkanBackend::findings(const DeviceOptions& options) {
  const auto run_probes = [&] {
    return probe([&](std::string_view name, const ProbeInputs& inputs) {
      const Program program = probe_kernel(name);
      return run_probe(program, code_for(program, without_flaws(profile_)), inputs);
    });
  };
  // A software driver's flaws depend on the processor and on its own settings, and its name shows neither.
  if (!profile_.is_hardware) return run_probes();
  const Digest key = digest_of({bytes_of(build_id()), bytes_of(traits_.target)});
  const std::vector<std::byte> saved = runtime::KernelCache(options).remember(key, [&] {
    const Findings found = run_probes();
    const std::span bytes = std::as_bytes(std::span(&found, 1));
    return std::vector(bytes.begin(), bytes.end());
  });
  Findings found;
  std::memcpy(static_cast<void*>(&found), saved.data(), sizeof found);
  return found;
}

void VulkanBackend::assume(const Profile& profile) {
  profile_ = profile;
  traits_.target.clear();
}

std::vector<std::byte> VulkanBackend::compile(const Program& program) {
  instance();  // Throws in a forked child.
  if (program.has_grid_barrier()) return {};
  try {
    return assemble(program, code_for(program, profile_));
  } catch (const Error& error) {
    if (error.code() != codes::device_failed.id) throw;
  }
  // NVIDIA 580 fails on a three-way comparison, and finds one in more spellings than can be foreseen.
  Profile cautious = profile_;
  cautious.hides_comparisons = true;
  return assemble(program, code_for(program, cautious));
}

}  // namespace lockstep::vulkan
