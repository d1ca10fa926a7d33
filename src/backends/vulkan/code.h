// A compiled kernel before the driver has seen it, as a bundle keeps it.
#pragma once

#include "backends/vulkan/spirv.h"
#include "lower/written_prefix.h"

namespace lockstep::lower {

template <class Archive>
void fields(Archive& archive, FloatFlaws& flaws) {
  archive(flaws.flushes_subnormals, flaws.division, flaws.roots, flaws.fma);
}

}  // namespace lockstep::lower

namespace lockstep::vulkan {

struct Code {
  Profile profile;  ///< What the shader takes for granted.
  Shader shader;
  lower::WrittenPrefixes written_prefixes;
};

template <class Archive>
void fields(Archive& archive, Profile& profile) {
  archive(profile.floats.f32, profile.floats.f64, profile.floats.has_f64, profile.asks_for_f32_subnormals,
          profile.asks_for_f64_subnormals, profile.has_subgroups_of_32, profile.cuts_loops,
          profile.folds_zeros, profile.hides_comparisons, profile.is_hardware);
}

template <class Archive>
void fields(Archive& archive, ShaderFacts& facts) {
  archive(facts.threads, facts.merged_invocations, facts.stacked_rows, facts.shared_bytes, facts.pooled_bytes,
          facts.features, facts.needs_subgroups_of_32, facts.may_fail);
}

template <class Archive>
void fields(Archive& archive, Code& code) {
  archive(code.profile, code.shader.words, code.shader.facts, code.written_prefixes);
}

}  // namespace lockstep::vulkan
