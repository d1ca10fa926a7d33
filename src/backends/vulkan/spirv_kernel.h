// The entry point: what one thread of a block runs.
#pragma once

#include "backends/vulkan/spirv.h"
#include "lower/predicate.h"

namespace lockstep::vulkan {

struct ThreadProgram {
  lower::Predicated code;
  u32 threads;
  bool has_native_subgroups = false;
  bool barriers_order_buffers = false;
};

Shader emit_kernel(const ThreadProgram& thread, const Profile& profile);

}  // namespace lockstep::vulkan
