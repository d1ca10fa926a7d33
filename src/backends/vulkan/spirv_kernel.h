// The entry point: what one thread of a block runs.
#pragma once

#include "backends/vulkan/spirv.h"

namespace lockstep::vulkan {

Shader emit_kernel(const lower::ThreadProgram& thread, const Profile& profile);

}  // namespace lockstep::vulkan
